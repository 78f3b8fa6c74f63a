// What the parts of ICMPv6 share. A function of theirs that returns a bool returns false if the capture ended too soon.
#pragma once

#include "user/capture/print/decoder.hpp"

namespace weir::print::icmp6 {

constexpr uint32_t icmp6_header_size = 8;
constexpr uint32_t address_size = sizeof(Ipv6Address);

namespace type {
constexpr uint8_t unreachable = 1, too_big = 2, time_exceeded = 3, parameter_problem = 4, echo_request = 128,
                  echo_reply = 129, listener_query = 130, listener_report = 131, listener_done = 132,
                  router_solicitation = 133, router_advertisement = 134, neighbour_solicitation = 135,
                  neighbour_advertisement = 136, redirect = 137, listener_report_v2 = 143;
}  // namespace type

inline bool print_address(Text& out, std::string_view before, Slice message, uint32_t at) {
    if (!message.has(at + address_size)) return false;
    out(before, message.read<Ipv6Address>(at));
    return true;
}

constexpr bool is_discovery(uint8_t kind) { return kind >= type::router_solicitation && kind <= type::redirect; }
bool print_discovery(Decoder& decoder, Slice message);

}  // namespace weir::print::icmp6
