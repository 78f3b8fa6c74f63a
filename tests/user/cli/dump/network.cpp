#include "tests/user/cli/dump/network.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "vm/base/error.hpp"

namespace weir::test {

using namespace std::chrono_literals;

namespace {

/// A busy kernel leaves frames in a CPU's backlog, for a thread to deliver later.
bool has_backlog() {
    constexpr int backlog_column = 12;
    std::istringstream cpus(read_file("/proc/thread-self/net/softnet_stat"));
    for (std::string line, word; std::getline(cpus, line);) {
        std::istringstream columns(line);
        for (int column = 0; column < backlog_column; ++column) columns >> word;
        if (word != "00000000") return true;
    }
    return false;
}

/// XDP on a veth has a ring of its own, which no file shows. But the thread that will empty it is then runnable.
bool has_deferred_work() {
    static const auto threads = [] {
        std::vector<std::filesystem::path> found;
        for (const auto& process : std::filesystem::directory_iterator("/proc"))
            if (std::string name; std::ifstream(process.path() / "comm") >> name && name.starts_with("ksoftirqd/"))
                found.push_back(process.path() / "stat");
        return found;
    }();
    return std::ranges::any_of(threads,
                               [](const auto& stat) { return read_file(stat).find(") R ") != std::string::npos; });
}

}  // namespace

Network::Network() : home_(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) {
    require_root("for a network namespace");
    if (!home_ || unshare(CLONE_NEWNET) != 0) throw system_error("making a network namespace");
    socket_ = Descriptor(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
    // Without an IPv6 address, an interface has nothing to say. The kernel takes a moment to let it transmit.
    const Finished made = Scratch().run(R"(set -e
        ip -batch - <<<'link add name near mtu 2000 type veth peer name far mtu 2000
            link set dev near addrgenmode none
            link set dev far addrgenmode none
            link set dev near up
            link set dev far up
            link set dev lo up'
        until [[ $(ip link) == *'noqueue state UP'*'noqueue state UP'* ]]; do sleep 0.01; done)");
    if (made.status == 0) return;
    setns(home_.get(), CLONE_NEWNET);
    fail_test(made.err);
}

Network::~Network() { setns(home_.get(), CLONE_NEWNET); }

void Network::send(const char* interface, const Frames& frames) const {
    const sockaddr_ll to{.sll_family = AF_PACKET, .sll_ifindex = static_cast<int>(if_nametoindex(interface))};
    for (const std::string& frame : frames)
        // A program on egress that drops a frame makes it ENOBUFS.
        if (sendto(socket_.get(), frame.data(), frame.size(), 0, reinterpret_cast<const sockaddr*>(&to), sizeof to) <
                0 &&
            errno != ENOBUFS)
            throw system_error(interface);
    while (has_backlog() || has_deferred_work()) std::this_thread::sleep_for(1ms);
}

Capture::Capture(const Network&, std::string_view command, std::string_view ready) {
    folder_.write("err", "");
    finished_ = std::async(std::launch::async, [this, script = fmt::format("echo $$ >pid; exec {} 2>err", command)] {
        Finished finished = folder_.run(script);
        finished.err += folder_.read("err");
        return finished;
    });
    wait_until([&] { return folder_.read("err").find(ready) != std::string::npos; });
}

Capture::~Capture() {
    if (finished_.valid()) signal(SIGKILL);
}

void Capture::wait_until(const std::function<bool()>& holds) const {
    while (!holds() && finished_.wait_for(2ms) != std::future_status::ready) continue;
}

void Capture::wait_for_size(std::string_view name, size_t size) const {
    wait_until([&] { return folder_.read(name).size() >= size; });
}

void Capture::signal(int number) const {
    if (finished_.wait_for(0s) != std::future_status::ready) kill(std::stoi(folder_.read("pid")), number);
}

Finished Capture::wait() { return finished_.get(); }

Finished Capture::stop(int signal_number) {
    signal(signal_number);
    return wait();
}

}  // namespace weir::test
