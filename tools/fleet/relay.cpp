#include "tools/fleet/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <future>
#include <list>

#include "vm/base/error.hpp"

namespace weir::fleet {
namespace {

constexpr int glance_ms = 200;

/// `action` is bind or connect. Returns no descriptor if that fails.
Descriptor loopback_socket(uint16_t port, int (*action)(int, const sockaddr*, socklen_t)) {
    Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (action(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return Descriptor();
    return made;
}

bool is_over(const std::future<void>& call) {
    return call.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

Relay::Relay(uint16_t from, uint16_t to) : to_(to), listener_(loopback_socket(from, bind)) {
    if (!listener_ || listen(listener_.get(), SOMAXCONN) != 0) throw system_error("listening for a relay");
    thread_ = std::jthread([this](const std::stop_token& stop) {
        for (std::list<std::future<void>> calls; !stop.stop_requested(); calls.remove_if(is_over))
            if (pollfd waiting{listener_.get(), POLLIN}; poll(&waiting, 1, glance_ms) > 0)
                calls.push_back(std::async(std::launch::async, &Relay::connect_caller, this,
                                           Descriptor(accept4(waiting.fd, nullptr, nullptr, SOCK_CLOEXEC)), stop));
    });
}

void Relay::connect_caller(Descriptor caller, const std::stop_token& stop) {
    const Descriptor called = loopback_socket(to_, connect);
    if (!caller || !called) return;
    pollfd ends[] = {{caller.get(), POLLIN}, {called.get(), POLLIN}};
    for (bool is_damaged = false; !stop.stop_requested() && (is_cut_ || !is_damaged);) {
        if (poll(ends, 2, glance_ms) <= 0) continue;
        for (const int end : {0, 1})
            if (ends[end].revents && !pass(ends[end].fd, ends[1 - end].fd, is_damaged)) return;
    }
}

/// Returns whether the connection is still open.
bool Relay::pass(int from, int to, bool& is_damaged) {
    std::array<char, 65536> bytes;
    const ssize_t size = read(from, bytes.data(), bytes.size());
    if (size <= 0) return false;
    is_damaged |= is_cut_;
    if (!is_damaged) return send(to, bytes.data(), size, MSG_NOSIGNAL) == size;
    bytes_lost_ += size;
    return true;
}

}  // namespace weir::fleet
