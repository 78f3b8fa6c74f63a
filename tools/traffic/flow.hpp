#pragma once

#include "tools/traffic/frame.hpp"

namespace weir::traffic {

/// Shares of the flows.
struct Mix {
    uint32_t tagged_percent = 3;
    uint32_t ipv6_percent = 25;
};

/// A conversation between a client and a server, from its first packet to its last.
class Flow {
public:
    enum class Kind : uint8_t { http, tls, tcp, dns, udp, fragmented_udp, ping, neighbour };

    /// Chooses what kind it is, and between which of `hosts` hosts.
    Flow(uint32_t hosts, const Mix& mix, Random& random);

    /// Moves to a random point, as if the capture had started there.
    void join_midway(Random& random);
    bool finished() const { return step_ == steps_; }
    /// Replaces `frame` with the flow's next packet. `segment` is working space.
    void write_next(Buffer& frame, Buffer& segment, uint32_t milliseconds, Random& random);

private:
    struct End {
        uint32_t host = 0;
        uint32_t sequence = 0;
        uint16_t port = 0;
    };

    /// One TCP segment of the conversation.
    struct Turn {
        bool from_server;
        uint8_t flags;
        bool has_data = false;
    };

    Path path(bool from_server) const;
    Turn next_turn(Random& random) const;
    void write_tcp(Buffer& frame, Buffer& segment, uint32_t milliseconds, Random& random);
    void write_tcp_data(Buffer& segment, bool from_server, Random& random) const;
    void write_udp(Buffer& segment, bool from_server, Random& random) const;
    void write_udp_fragment(Buffer& frame, Buffer& segment) const;
    void write_ping(Buffer& frame, Buffer& segment, bool reply) const;
    void write_neighbour_discovery(Buffer& frame, Buffer& segment, bool reply) const;
    void send(Buffer& frame, Buffer& segment, bool from_server, uint8_t protocol) const;
    /// The same for both packets of a pair, such as a query and its response.
    uint64_t exchange() const { return seed_ + step_ / 2; }

    uint64_t seed_;
    End client_;
    End server_;
    uint16_t step_ = 0;
    uint16_t steps_;
    uint16_t vlan_;
    Kind kind_;
    bool ipv6_;
    bool ip_options_;
};

}  // namespace weir::traffic
