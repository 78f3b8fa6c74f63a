// What a learnt expression may test.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "user/learn/packets.hpp"

namespace weir::learn {

using Value = unsigned __int128;

/// What a test adds to an expression, by how unwilling an engineer would be to read it or rely on it.
namespace price {
constexpr int protocol = 2, plain = 6, size = 10, obscure = 16, payload = 30;
}

struct Field {
    /// How a test of it is written, which also decides whether that can be a range or a prefix.
    enum class Form : uint8_t {
        ether_type,
        protocol,
        address,
        port,
        vlan,
        station,
        keyword,  // Primitives.
        frame_length,
        quantity,
        number,
        bytes,
        bit,
        tcp_flags,
        icmp_type,  // Comparisons.
    };
    enum class Place : uint8_t {
        ether_type,
        protocol,
        frame_length,
        vlan,
        ip6_fragment,
        frame,
        network,
        addresses,
        transport,
        tcp_payload,
    };
    /// Fields of one aspect tend to vary together within an incident, so they are not independent evidence.
    enum class Aspect : uint8_t { sender, stack, receiver, destination_port, content };
    enum class Side : uint8_t { source, destination, either };

    std::string_view topic;  ///< Its name for `--ignore`.
    std::string text;
    Form form;
    Aspect aspect;
    int price;
    Place place;
    uint8_t offset = 0;
    uint8_t size = 0;
    uint16_t mask = 0;                   ///< Or 0 for all of its bits.
    uint16_t ether_type = Layers::none;  ///< That a packet must have, as it must the next.
    uint16_t protocol = Layers::none;
    Side side = Side::source;

    /// `host`, `port` and `vlan` look in two places.
    int places() const { return side == Side::either ? 2 : 1; }
    std::optional<Value> read(const Head& head, int which = 0) const;

    int bits() const { return 8 * size; }
    Value largest() const { return ~Value{0} >> (128 - bits()); }
    bool is_primitive() const { return form < Form::frame_length; }
    bool is_quantity() const { return form == Form::frame_length || form == Form::quantity; }
    bool has_ranges() const { return is_quantity() || form == Form::port; }
    bool is_endpoint() const { return form == Form::address || form == Form::port; }
};

using Fields = std::vector<const Field*>;

const Field& ether_type_field();
const Field& protocol_field();

/// The fields that mean the same in these packets as at a hook, the cheapest first. `wanted` packets decide whether
/// Ethernet addresses are among them.
Fields fields_for(const Packets& packets, const Indices& wanted, std::span<const std::string> ignored = {});

/// Each once, with commas between.
std::string topics();
/// Throws an `Error` if one does not exist.
void check_topics(std::span<const std::string> ignored);

}  // namespace weir::learn
