#include "vm/runtime/context.hpp"

#include <linux/bpf.h>

#include <algorithm>

namespace weir {
namespace {

static_assert(sizeof Context::blank_socket >= sizeof(bpf_sock));

struct Home {
    std::string_view field;
    size_t offset;
    uint8_t bytes_kept = 8;  ///< Of a store. The kernel holds some fields in fewer bytes than it shows.
};

constexpr Home homes[] = {
    {"len", offsetof(Context, packet.length)},
    {"captured", offsetof(Context, packet.captured)},
    {"data", offsetof(Context, packet.data)},
    {"data_end", offsetof(Context, data_end)},
    {"data_meta", offsetof(Context, data_meta)},
    {"protocol", offsetof(Context, packet.metadata.protocol)},
    {"pkt_type", offsetof(Context, packet.metadata.packet_type)},
    {"mark", offsetof(Context, packet.metadata.mark)},
    {"queue_mapping", offsetof(Context, packet.metadata.queue), 2},
    {"vlan_present", offsetof(Context, packet.metadata.vlan_present)},
    {"vlan_tci", offsetof(Context, packet.metadata.vlan_tag)},
    {"vlan_proto", offsetof(Context, packet.metadata.vlan_protocol)},
    {"ifindex", offsetof(Context, packet.metadata.interface)},
    {"hash", offsetof(Context, packet.metadata.hash)},
    {"tstamp", offsetof(Context, notes.timestamp)},
    {"cb", offsetof(Context, notes.control_block)},
    {"priority", offsetof(Context, notes.priority)},
    {"tc_index", offsetof(Context, notes.tc_index), 2},
    {"tc_classid", offsetof(Context, notes.tc_class), 2},
    {"wire_len", offsetof(Context, wire_length)},
    {"family", offsetof(Context, endpoints.family)},
    {"local_ip4", offsetof(Context, endpoints.local_ip4)},
    {"remote_ip4", offsetof(Context, endpoints.remote_ip4)},
    {"local_ip6", offsetof(Context, endpoints.local_ip6)},
    {"remote_ip6", offsetof(Context, endpoints.remote_ip6)},
    {"sk", offsetof(Context, socket)},
};

}  // namespace

std::optional<ContextPlace> place_in_context(const Hook& hook, int64_t offset, uint8_t size, bool writing) {
    const ContextField* field = hook.field_at(offset, size, writing);
    if (!field) return std::nullopt;
    const bool is_interface = hook.bit == at_xdp && field->name == "ingress_ifindex";
    const Home* home = std::ranges::find(homes, is_interface ? "ifindex" : field->name, &Home::field);
    if (home == std::end(homes)) return ContextPlace{offsetof(Context, zero), size, field->kind};
    if (field->kind != ContextField::Kind::number) size = sizeof(void*);
    return ContextPlace{static_cast<int16_t>(home->offset + offset - field->offset),
                        writing ? std::min(size, home->bytes_kept) : size, field->kind};
}

}  // namespace weir
