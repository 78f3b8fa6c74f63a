// Whole messages over one of a pair of sockets, between the host, the zygote and workers.
#pragma once

#include <poll.h>

#include <chrono>

#include "user/agent/wire.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::host::visiting {

using Clock = std::chrono::steady_clock;

/// Its functions throw an `Error` if the other end has gone, says too much or misses the deadline.
class Channel {
public:
    static constexpr size_t max_descriptors = 2;
    static constexpr Clock::time_point never = Clock::time_point::max();

    struct Message {
        agent::Blob bytes;
        std::vector<Descriptor> descriptors;
    };

    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
    static std::pair<Descriptor, Descriptor> make_sockets();

    void send(Bytes bytes, std::span<const int> descriptors = {}, Clock::time_point deadline = never) const;
    Message receive(uint64_t max_size, Clock::time_point deadline = never) const;

private:
    void send_part(Bytes bytes, std::span<const int> descriptors, Clock::time_point deadline) const;
    void receive_part(std::span<uint8_t> into, std::vector<Descriptor>& descriptors, Clock::time_point deadline) const;
    /// To be called when a transfer has failed, with the events that would let it go on.
    void wait_for(short events, Clock::time_point deadline) const;

    Descriptor socket_;
};

/// Waits until one of them is ready, or until then, and says whether one is.
bool is_ready_by(std::vector<pollfd> watched, Clock::time_point deadline);

}  // namespace weir::host::visiting
