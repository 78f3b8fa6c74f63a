// Frames made to order, and taken apart again by code that shares nothing with kernel/weir.h.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tools/traffic/buffer.hpp"

namespace weir::test::filters {

using Frame = std::vector<uint8_t>;
using traffic::Buffer;

/// IPv4 is mapped, as the programs have it.
using Address = std::array<uint8_t, 16>;
Address address(const std::string& text);
std::string text_of(const Address& address);

/// Laid out as `struct weir_flow`.
struct Flow {
    Address src{};
    Address dst{};
    uint16_t src_port = 0;  ///< In network order, as is `dst_port`.
    uint16_t dst_port = 0;
    uint32_t protocol = 0;

    std::string text() const;
};

/// Everything beneath the transport header.
struct Envelope {
    std::string src = "10.0.0.1";
    std::string dst = "192.0.2.1";
    unsigned tags = 0;
    unsigned option_words = 0;        ///< IPv4 only.
    std::vector<uint8_t> extensions;  ///< IPv6 only. Each is 8 bytes long, but destination options are 16.
    uint8_t segments_left = 0;
    uint16_t fragment_offset = 0;  ///< In IPv6, this and `more_fragments` need a fragment header.
    bool more_fragments = false;
};

Envelope over_ipv6(std::vector<uint8_t> extensions = {});
/// One of each shape that the programs have to look through, for both families.
std::vector<Envelope> all_envelopes();

struct Tcp {
    uint8_t flags = TH_ACK;
    uint32_t sequence = 1000;
    Frame options;  ///< Zeros pad them.
    Frame data;
};

// These have correct checksums, and are from port 40000.
Frame tcp_frame(const Envelope& envelope, const Tcp& tcp = {});
Frame udp_frame(const Envelope& envelope, const Frame& data = {}, uint16_t port = 53);
Frame ip_frame(const Envelope& envelope, uint8_t protocol, const Frame& segment);
Frame arp_frame();

Frame frame_of(const Buffer& buffer);
/// `labels` are written as they are, with no check of their lengths.
Frame dns_message(const std::vector<std::string>& labels, uint16_t flags = 0x0100);
/// The name's extension comes after `others` of other kinds.
Frame client_hello(const std::string& name, unsigned others = 0);

struct Dissection {
    Flow flow;
    bool ipv6 = false;
    bool fragment = false;
    bool has_ports = false;
    Bytes datagram;
    Bytes segment;
    Bytes payload;

    bool is(uint8_t protocol) const { return has_ports && flow.protocol == protocol; }
    uint8_t tcp_flags() const { return is(IPPROTO_TCP) ? segment[13] : 0; }
    /// The one's complement sums, which are 0xffff if the checksums are right.
    uint16_t header_sum() const;
    uint16_t segment_sum() const;
};

/// Requires a whole, well-formed frame, which the result borrows. Empty unless it is IP.
std::optional<Dissection> dissect(Bytes frame);

}  // namespace weir::test::filters
