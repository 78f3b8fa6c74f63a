// A message is its size, as 64 bits, and then its bytes. Descriptors come with the size.

#include "user/host/visit/channel.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

constexpr std::string_view peer_name = "the worker";

struct alignas(cmsghdr) ControlBuffer {
    uint8_t bytes[CMSG_SPACE(Channel::max_descriptors * sizeof(int))]{};
};

}  // namespace

bool is_ready_by(std::vector<pollfd> watched, Clock::time_point deadline) {
    for (;;) {
        const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
        const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
        const timespec limit{seconds.count(), std::chrono::nanoseconds(left - seconds).count()};
        if (const int ready = ppoll(watched.data(), watched.size(), &limit, nullptr); ready >= 0) return ready > 0;
        if (errno != EINTR) throw system_error("poll");
    }
}

std::pair<Descriptor, Descriptor> Channel::make_sockets() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) throw system_error("socketpair");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void Channel::wait_for(short events, Clock::time_point deadline) const {
    if (errno != EAGAIN && errno != EINTR) throw Error(peer_name, "it ended before it had answered");
    if (!is_ready_by({{socket_.get(), events}}, deadline)) throw Error(peer_name, "it did not answer in time");
}

void Channel::send(Bytes bytes, std::span<const int> descriptors, Clock::time_point deadline) const {
    std::array<uint8_t, sizeof(uint64_t)> size{};
    store<uint64_t>(size.data(), bytes.size());
    send_part(size, descriptors, deadline);
    send_part(bytes, {}, deadline);
}

void Channel::send_part(Bytes bytes, std::span<const int> descriptors, Clock::time_point deadline) const {
    while (!bytes.empty()) {
        ControlBuffer control;
        iovec part{const_cast<uint8_t*>(bytes.data()), bytes.size()};
        msghdr header{.msg_iov = &part, .msg_iovlen = 1};
        if (!descriptors.empty()) {
            header.msg_control = control.bytes;
            header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
            store(control.bytes, cmsghdr{CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS});
            std::memcpy(control.bytes + CMSG_LEN(0), descriptors.data(), descriptors.size_bytes());
        }
        if (const ssize_t sent = sendmsg(socket_.get(), &header, MSG_NOSIGNAL); sent < 0) {
            wait_for(POLLOUT, deadline);
        } else {
            bytes = bytes.subspan(sent);
            descriptors = {};
        }
    }
}

Channel::Message Channel::receive(uint64_t max_size, Clock::time_point deadline) const {
    Message message;
    std::array<uint8_t, sizeof(uint64_t)> size{};
    receive_part(size, message.descriptors, deadline);
    if (load<uint64_t>(size.data()) > max_size) throw Error(peer_name, "its answer is too long");
    message.bytes.resize(load<uint64_t>(size.data()));
    receive_part(message.bytes, message.descriptors, deadline);
    return message;
}

void Channel::receive_part(std::span<uint8_t> into, std::vector<Descriptor>& descriptors,
                           Clock::time_point deadline) const {
    while (!into.empty()) {
        ControlBuffer control;
        iovec part{into.data(), into.size()};
        // With no room for them, the kernel closes any more that are sent.
        const size_t room = descriptors.empty() ? sizeof control.bytes : 0;
        msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = room};
        const ssize_t received = recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC);
        if (received <= 0) {
            if (received == 0) errno = EPIPE;
            wait_for(POLLIN, deadline);
            continue;
        }
        into = into.subspan(received);
        if (const cmsghdr* rights = CMSG_FIRSTHDR(&header))
            for (size_t at = CMSG_LEN(0); at < rights->cmsg_len; at += sizeof(int))
                descriptors.emplace_back(load<int>(control.bytes + at));
    }
}

}  // namespace weir::host::visiting
