// Where userland keeps what a hook lends to its programs.
#pragma once

#include <optional>

#include "vm/program/helper.hpp"
#include "vm/program/packet.hpp"

namespace weir {

inline std::optional<size_t> offset_in_packet(const ContextField& field) {
    constexpr std::pair<std::string_view, size_t> homes[] = {
        {"len", offsetof(Packet, length)},
        {"pkt_type", offsetof(Packet, metadata.packet_type)},
        {"mark", offsetof(Packet, metadata.mark)},
        {"queue_mapping", offsetof(Packet, metadata.queue)},
        {"protocol", offsetof(Packet, metadata.protocol)},
        {"vlan_present", offsetof(Packet, metadata.vlan_present)},
        {"vlan_tci", offsetof(Packet, metadata.vlan_tag)},
        {"vlan_proto", offsetof(Packet, metadata.vlan_protocol)},
        {"ifindex", offsetof(Packet, metadata.interface)},
        {"hash", offsetof(Packet, metadata.hash)},
    };
    for (const auto& [name, offset] : homes)
        if (name == field.name) return offset;
    return std::nullopt;
}

using HelperFunction = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

inline HelperFunction function_of(const Helper& helper) {
    if (helper.hooks != at_memory) return nullptr;
    return [](uint64_t value, uint64_t, uint64_t, uint64_t, uint64_t) { return value; };
}

}  // namespace weir
