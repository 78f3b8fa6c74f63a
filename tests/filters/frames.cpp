#include "tests/filters/frames.hpp"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>

#include <algorithm>

#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

constexpr uint16_t client_port = 40000;
constexpr uint16_t outer_tag = 0x88a8;

bool is_ipv6(const Envelope& envelope) { return envelope.src.find(':') != std::string::npos; }

uint16_t u16_at(Bytes bytes, size_t at) { return load_big_endian<uint16_t>(&bytes[at]); }

uint16_t sum_of(Bytes bytes) {
    uint32_t sum = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
        sum += i % 2 ? bytes[i] : bytes[i] << 8;
        if (sum > 0xffff) sum -= 0xffff;
    }
    return sum;
}

Bytes wire_form(const Address& address, bool ipv6) { return Bytes(address).last(ipv6 ? 16 : 4); }

uint16_t sum_with_pseudo_header(const Flow& flow, bool ipv6, Bytes segment) {
    Buffer all;
    all.bytes(wire_form(flow.src, ipv6)).bytes(wire_form(flow.dst, ipv6)).u16(flow.protocol).u16(segment.size());
    return sum_of(all.bytes(segment).view());
}

Address address_from(Bytes wire) {
    Address whole{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    std::ranges::copy_backward(wire, whole.end());
    return whole;
}

void write_ipv4(Buffer& frame, const Envelope& envelope, uint8_t protocol, size_t segment_size) {
    const size_t start = frame.u16(ETHERTYPE_IP).size();
    const size_t words = 5 + envelope.option_words;
    frame.u8(0x40 | words).u8(0).u16(words * 4 + segment_size).u16(1);
    frame.u16(envelope.fragment_offset / 8 | (envelope.more_fragments ? IP_MF : 0)).u8(64).u8(protocol).u16(0);
    frame.bytes(wire_form(address(envelope.src), false)).bytes(wire_form(address(envelope.dst), false));
    frame.bytes(Frame(envelope.option_words * 4, IPOPT_NOP));
    frame.set_u16(start + 10, ~sum_of(frame.view().subspan(start)));
}

void write_ipv6(Buffer& frame, const Envelope& envelope, uint8_t protocol, size_t segment_size) {
    std::vector<uint8_t> chain = envelope.extensions;
    chain.push_back(protocol);
    Buffer extensions;
    for (size_t i = 0; i + 1 < chain.size(); ++i) {
        extensions.u8(chain[i + 1]);
        switch (chain[i]) {
        case IPPROTO_FRAGMENT: extensions.u8(0).u16(envelope.fragment_offset | envelope.more_fragments).u32(1); break;
        case IPPROTO_ROUTING: extensions.u8(0).u8(4).u8(envelope.segments_left).zeros(4); break;
        case IPPROTO_DSTOPTS: extensions.u8(1).zeros(14); break;
        default: extensions.zeros(7);
        }
    }
    frame.u16(ETHERTYPE_IPV6).u32(6U << 28).u16(extensions.size() + segment_size).u8(chain[0]).u8(64);
    frame.bytes(address(envelope.src)).bytes(address(envelope.dst)).bytes(extensions.view());
}

Frame checksummed_frame(const Envelope& envelope, uint8_t protocol, Buffer& segment, size_t checksum_at) {
    const Flow flow{.src = address(envelope.src), .dst = address(envelope.dst), .protocol = protocol};
    const uint16_t checksum = ~sum_with_pseudo_header(flow, is_ipv6(envelope), segment.view());
    segment.set_u16(checksum_at, checksum == 0 && protocol == IPPROTO_UDP ? 0xffff : checksum);
    return ip_frame(envelope, protocol, frame_of(segment));
}

/// Each of these says whether the segment is the start of its datagram's.
bool dissect_ipv4(Bytes ip, Dissection& parts) {
    parts.flow = {.src = address_from(ip.subspan(12, 4)), .dst = address_from(ip.subspan(16, 4)), .protocol = ip[9]};
    parts.datagram = ip.first(u16_at(ip, 2));
    parts.segment = parts.datagram.subspan(ip[0] % 16 * 4);
    parts.fragment = u16_at(ip, 6) & (IP_MF | IP_OFFMASK);
    return (u16_at(ip, 6) & IP_OFFMASK) == 0;
}

bool dissect_ipv6(Bytes ip, Dissection& parts) {
    constexpr uint8_t extensions[] = {IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_FRAGMENT, IPPROTO_DSTOPTS};
    parts.flow = {.src = address_from(ip.subspan(8, 16)), .dst = address_from(ip.subspan(24, 16)), .protocol = ip[6]};
    parts.datagram = ip.first(40 + u16_at(ip, 4));
    parts.segment = parts.datagram.subspan(40);
    uint16_t offset_and_flags = 0;
    while (offset_and_flags < 8 && std::ranges::count(extensions, parts.flow.protocol)) {
        if (parts.flow.protocol == IPPROTO_FRAGMENT) offset_and_flags = u16_at(parts.segment, 2);
        parts.flow.protocol = parts.segment[0];
        parts.segment = parts.segment.subspan(8 + 8 * parts.segment[1]);
    }
    parts.fragment = offset_and_flags != 0;
    return offset_and_flags < 8;
}

}  // namespace

Address address(const std::string& text) {
    Address bytes;
    const std::string whole = text.find(':') == text.npos ? "::ffff:" + text : text;
    expect(inet_pton(AF_INET6, whole.c_str(), bytes.data()) == 1, "an address");
    return bytes;
}

std::string text_of(const Address& address) {
    constexpr std::string_view mapped = "::ffff:";
    char buffer[INET6_ADDRSTRLEN];
    const std::string text = inet_ntop(AF_INET6, address.data(), buffer, sizeof buffer);
    return text.starts_with(mapped) ? text.substr(mapped.size()) : text;
}

std::string Flow::text() const {
    return fmt::format("{} {} > {} {} ({})", text_of(src), ntohs(src_port), text_of(dst), ntohs(dst_port), protocol);
}

Envelope over_ipv6(std::vector<uint8_t> extensions) {
    return {.src = "2001:db8:1::1", .dst = "2001:db8:2::1", .extensions = std::move(extensions)};
}

std::vector<Envelope> all_envelopes() {
    const Envelope untagged[] = {
        {},
        {.option_words = 10},
        over_ipv6(),
        over_ipv6({IPPROTO_HOPOPTS, IPPROTO_DSTOPTS, IPPROTO_ROUTING, IPPROTO_FRAGMENT, IPPROTO_DSTOPTS}),
    };
    std::vector<Envelope> all;
    for (Envelope envelope : untagged)
        for (; envelope.tags <= 2; ++envelope.tags) all.push_back(envelope);
    return all;
}

Frame frame_of(const Buffer& buffer) { return {buffer.view().begin(), buffer.view().end()}; }

Frame ip_frame(const Envelope& envelope, uint8_t protocol, const Frame& segment) {
    Buffer frame;
    frame.bytes(Frame(2 * ETH_ALEN, 2));
    for (unsigned left = envelope.tags; left > 0; --left) frame.u16(left > 1 ? outer_tag : ETHERTYPE_VLAN).u16(left);
    (is_ipv6(envelope) ? write_ipv6 : write_ipv4)(frame, envelope, protocol, segment.size());
    return frame_of(frame.bytes(segment));
}

Frame tcp_frame(const Envelope& envelope, const Tcp& tcp) {
    const size_t option_words = (tcp.options.size() + 3) / 4;
    Buffer segment;
    segment.u16(client_port)
        .u16(443)
        .u32(tcp.sequence)
        .u32(1)
        .u8((5 + option_words) << 4)
        .u8(tcp.flags)
        .u16(512)
        .u32(0);
    segment.bytes(tcp.options).zeros(option_words * 4 - tcp.options.size()).bytes(tcp.data);
    return checksummed_frame(envelope, IPPROTO_TCP, segment, 16);
}

Frame udp_frame(const Envelope& envelope, const Frame& data, uint16_t port) {
    Buffer segment;
    segment.u16(client_port).u16(port).u16(8 + data.size()).u16(0).bytes(data);
    return checksummed_frame(envelope, IPPROTO_UDP, segment, 6);
}

Frame arp_frame() { return frame_of(Buffer().zeros(2 * ETH_ALEN).u16(ETHERTYPE_ARP).zeros(46)); }

Frame dns_message(const std::vector<std::string>& labels, uint16_t flags) {
    Buffer message;
    message.u16(7).u16(flags).u16(1).zeros(6);
    for (const std::string& label : labels) message.u8(label.size()).text(label);
    return frame_of(message.u8(0).u16(1).u16(1));
}

Frame client_hello(const std::string& name, unsigned others) {
    Buffer extensions;
    for (unsigned i = 1; i <= others; ++i) extensions.u16(i).u16(i % 4).zeros(i % 4);
    extensions.u16(0).u16(name.size() + 5).u16(name.size() + 3).u8(0).u16(name.size()).text(name);
    Buffer body;
    body.u16(0x0303).zeros(32).u8(3).zeros(3).u16(4).u16(0x1301).u16(0x1302).u8(1).u8(0);
    body.u16(extensions.size()).bytes(extensions.view());
    return frame_of(Buffer().u8(22).u16(0x0301).u16(body.size() + 4).u8(1).u8(0).u16(body.size()).bytes(body.view()));
}

uint16_t Dissection::header_sum() const { return sum_of(datagram.first(datagram.size() - segment.size())); }

uint16_t Dissection::segment_sum() const { return sum_with_pseudo_header(flow, ipv6, segment); }

std::optional<Dissection> dissect(Bytes frame) {
    Bytes rest = frame.subspan(2 * ETH_ALEN);
    while (u16_at(rest, 0) == ETHERTYPE_VLAN || u16_at(rest, 0) == outer_tag) rest = rest.subspan(4);
    Dissection parts{.ipv6 = u16_at(rest, 0) == ETHERTYPE_IPV6};
    if (!parts.ipv6 && u16_at(rest, 0) != ETHERTYPE_IP) return std::nullopt;

    const bool first = (parts.ipv6 ? dissect_ipv6 : dissect_ipv4)(rest.subspan(2), parts);
    parts.has_ports = first && (parts.flow.protocol == IPPROTO_TCP || parts.flow.protocol == IPPROTO_UDP);
    if (parts.has_ports) {
        parts.flow.src_port = load<uint16_t>(&parts.segment[0]);
        parts.flow.dst_port = load<uint16_t>(&parts.segment[2]);
        parts.payload = parts.segment.subspan(parts.is(IPPROTO_TCP) ? parts.segment[12] / 16 * 4 : 8);
    }
    return parts;
}

}  // namespace weir::test::filters
