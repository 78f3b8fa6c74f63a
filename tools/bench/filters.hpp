// The filters that every figure is a mean over: what people type, much of it from tcpdump's manual.
#pragma once

#include <string>
#include <vector>

namespace weir::bench {

using Filters = std::vector<std::string>;

/// libpcap must be told of a tag before it looks past one.
inline std::string for_libpcap(const std::string& filter, bool all_tagged) {
    return all_tagged ? "vlan and (" + filter + ")" : filter;
}

/// Each selects under a tenth of the generated traffic.
inline Filters selective_filters() {
    return {
        "host 192.0.2.1",
        "net 203.0.113.0/24",
        "src net 10.1.0.0/16 and dst net 198.51.100.0/24",
        "host 192.0.2.2 and not port 443",
        "port 53",
        "tcp port 22",
        "udp portrange 16384-16499",
        "tcp[tcpflags] & (tcp-syn|tcp-rst) != 0",
        "icmp or icmp6 or arp",
        "ip6 host 2001:db8:2::1",
        "ip6 and tcp dst port 80",
        "tcp port 80 and tcp[((tcp[12] & 0xf0) >> 2):4] = 0x47455420",
    };
}

/// Each selects most of it.
inline Filters negated_filters() {
    Filters filters = selective_filters();
    for (std::string& filter : filters) filter.insert(0, "not (").append(")");
    return filters;
}

/// The selective ones, and some that select much more.
inline Filters mixed_filters() {
    Filters filters = selective_filters();
    filters.insert(filters.end(), {"tcp port 443", "not port 22 and not port 53", "ip and greater 1000",
                                   "tcp port 80 and (((ip[2:2] - ((ip[0]&0xf)<<2)) - ((tcp[12]&0xf0)>>2)) != 0)"});
    return filters;
}

}  // namespace weir::bench
