// What the incidents write their packets with.
#pragma once

#include "tools/traffic/frame.hpp"

namespace weir::traffic {

struct TcpHeader {
    uint16_t source_port, destination_port;
    uint8_t flags;
    uint16_t window = 64240;
    bool has_options = true;  ///< As a real stack sends them, and a packet generator seldom does.
};

/// Each packet is made by adding to `payload`, and then calling one of the senders.
class Scene {
public:
    explicit Scene(uint64_t seed) : random(seed), seed_(seed) {}

    /// A new packet, whose sender is as far away as its address says.
    void clear();
    /// One of `count` hosts from all over the Internet, which differ from seed to seed.
    Host one_of(uint32_t count);
    Host forged() { return one_of(UINT32_MAX); }
    Host client() { return client_host(random.below(15'000)); }
    Host server() { return server_host(random.below(5000)); }
    uint16_t ephemeral_port() { return random.between(32768, 60999); }
    uint16_t any_port() { return random.between(1024, 65535); }
    void add_noise(uint32_t least, uint32_t most) { payload.noise(random.between(least, most), random); }

    void udp(const Path& path, uint16_t source_port, uint16_t destination_port);
    void tcp(const Path& path, const TcpHeader& header);
    void icmp(const Path& path, uint8_t type, uint8_t code = 0);
    void ip(const Path& path, uint8_t protocol, std::optional<Fragment> fragment = {});
    /// Takes a finished frame, and gives it its sender's hop limit.
    void replay(Bytes finished);

    Random random;
    Buffer payload;
    Buffer frame;
    std::optional<uint8_t> hop_limit;
    uint32_t step = 0;  ///< How many of the incident's packets came before.

private:
    void send(const Path& path, uint8_t protocol);
    void set_hop_limit();

    uint64_t seed_;
    Buffer segment_;
};

}  // namespace weir::traffic
