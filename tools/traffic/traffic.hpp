// Realistic Ethernet traffic for tests, benchmarks and demonstrations. The same options always give the same bytes.
//
// About three quarters is TCP (ports 443, 80, 22, 5432 and 8100 to 8499), a fifth is UDP (53, 443, 16384 to 16499,
// and 9000 in fragments), and the rest is ping, ARP and neighbour discovery. A quarter is IPv6, 3% has a VLAN tag (100,
// 200, 300 or 400), and 1% has IPv4 options or an IPv6 extension header. frame.hpp gives the addresses; the busiest
// host is 192.0.2.1, or 2001:db8:2::1.
#pragma once

#include <string>
#include <vector>

#include "tools/traffic/flow.hpp"
#include "user/capture/record.hpp"

namespace weir::traffic {

struct Options {
    static constexpr uint32_t min_hosts = 2;
    static constexpr uint32_t max_hosts = 250'000;
    static constexpr uint32_t max_snap_length = 262'144;

    uint64_t seed = 1;
    uint32_t flows = 30'000;  ///< Open at any moment. Each packet comes from one of them at random.
    uint32_t hosts = 20'000;  ///< Each has one IPv4 and one IPv6 address. A quarter are servers.
    uint32_t snap_length = max_snap_length;
    /// Packets that end within their first 100 bytes. Half were that short on the wire, and half were cut by the
    /// capture.
    uint32_t short_percent = 0;
    Mix mix{};
};

/// An endless capture, on an Ethernet link with microsecond times.
class Generator {
public:
    /// Throws an `Error` if an option is out of range.
    explicit Generator(const Options& options = {});

    /// The bytes last until the next call.
    Record next();

private:
    Options options_;
    Random random_;
    std::vector<Flow> flows_;
    uint64_t microseconds_;
    Buffer frame_;
    Buffer segment_;
};

/// Writes a pcap file; "-" is standard output. Throws an `Error` if it cannot.
void write_capture(const std::string& path, uint64_t packets, const Options& options = {});

}  // namespace weir::traffic
