#include "vm/program/hook.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/packet.hpp"

namespace weir {
namespace {

constexpr ContextField socket_fields[] = {
    {"len", offsetof(__sk_buff, len), offsetof(Packet, length)},
    {"pkt_type", offsetof(__sk_buff, pkt_type), offsetof(Packet, metadata.packet_type)},
    {"mark", offsetof(__sk_buff, mark), offsetof(Packet, metadata.mark)},
    {"queue_mapping", offsetof(__sk_buff, queue_mapping), offsetof(Packet, metadata.queue)},
    {"protocol", offsetof(__sk_buff, protocol), offsetof(Packet, metadata.protocol)},
    {"vlan_present", offsetof(__sk_buff, vlan_present), offsetof(Packet, metadata.vlan_present)},
    {"vlan_tci", offsetof(__sk_buff, vlan_tci), offsetof(Packet, metadata.vlan_tag)},
    {"vlan_proto", offsetof(__sk_buff, vlan_proto), offsetof(Packet, metadata.vlan_protocol)},
    {"ifindex", offsetof(__sk_buff, ifindex), offsetof(Packet, metadata.interface)},
    {"hash", offsetof(__sk_buff, hash), offsetof(Packet, metadata.hash)},
};

constexpr Helper memory_helpers[] = {
    {5, "identity", 1, [](uint64_t value, uint64_t, uint64_t, uint64_t, uint64_t) { return value; }},
};

}  // namespace

constinit const Hook socket_hook{"socket", Hook::Argument::context, BPF_PROG_TYPE_SOCKET_FILTER, socket_fields, {}};
constinit const Hook memory_hook{"memory", Hook::Argument::memory, 0, {}, memory_helpers};

const ContextField* Hook::field_at(int64_t offset, unsigned size) const {
    if (size > sizeof(uint32_t) || offset % size != 0) return nullptr;
    const auto found = std::ranges::find(fields, offset & ~int64_t{3}, &ContextField::offset);
    return found == fields.end() ? nullptr : &*found;
}

const ContextField& Hook::field(std::string_view field_name) const {
    return *std::ranges::find(fields, field_name, &ContextField::name);
}

const Helper* Hook::helper(uint64_t number) const {
    const auto found = std::ranges::find(helpers, number, &Helper::number);
    return found == helpers.end() ? nullptr : &*found;
}

}  // namespace weir
