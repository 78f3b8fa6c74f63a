#include "vm/program/hook.hpp"

#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <algorithm>

namespace weir {
namespace {

using Kind = ContextField::Kind;
constexpr uint8_t at_any = at_socket | at_tc | at_cgroup;

#define FIELD(type, member) #member, offsetof(type, member), sizeof(type::member)

constexpr ContextField skb_fields[] = {
    {FIELD(__sk_buff, len), at_any},
    {FIELD(__sk_buff, pkt_type), at_any},
    {FIELD(__sk_buff, mark), at_any, at_tc | at_cgroup},
    {FIELD(__sk_buff, queue_mapping), at_any, at_tc, Kind::number, flow_parts},
    {FIELD(__sk_buff, protocol), at_any},
    {FIELD(__sk_buff, vlan_present), at_any},
    {FIELD(__sk_buff, vlan_tci), at_any},
    {FIELD(__sk_buff, vlan_proto), at_any},
    {FIELD(__sk_buff, priority), at_any, at_tc | at_cgroup},
    {FIELD(__sk_buff, ingress_ifindex), at_any},
    {FIELD(__sk_buff, ifindex), at_any},
    {FIELD(__sk_buff, tc_index), at_any, at_tc},
    {FIELD(__sk_buff, cb), at_any, at_any},
    {FIELD(__sk_buff, hash), at_any, 0, Kind::number, all_parts},
    {FIELD(__sk_buff, tc_classid), at_tc, at_tc},
    {FIELD(__sk_buff, data), at_tc | at_cgroup, 0, Kind::data},
    {FIELD(__sk_buff, data_end), at_tc | at_cgroup, 0, Kind::data_end},
    {FIELD(__sk_buff, napi_id), at_any, 0, Kind::number, flow_parts},
    {FIELD(__sk_buff, family), at_cgroup},
    {FIELD(__sk_buff, remote_ip4), at_cgroup, 0, Kind::number, address_part},
    {FIELD(__sk_buff, local_ip4), at_cgroup, 0, Kind::number, address_part},
    {FIELD(__sk_buff, remote_ip6), at_cgroup, 0, Kind::number, address_part},
    {FIELD(__sk_buff, local_ip6), at_cgroup, 0, Kind::number, address_part},
    {FIELD(__sk_buff, remote_port), at_cgroup, 0, Kind::number, port_part},
    {FIELD(__sk_buff, local_port), at_cgroup, 0, Kind::number, port_part},
    {FIELD(__sk_buff, data_meta), at_tc, 0, Kind::data_meta},
    {FIELD(__sk_buff, tstamp), at_tc | at_cgroup, at_tc | at_cgroup},
    {FIELD(__sk_buff, wire_len), at_tc},
    {FIELD(__sk_buff, gso_segs), at_any},
    {"sk", offsetof(__sk_buff, sk), 8, at_any, 0, Kind::socket, flow_parts},
    {FIELD(__sk_buff, gso_size), at_any},
    {FIELD(__sk_buff, tstamp_type), at_tc},
    {FIELD(__sk_buff, hwtstamp), at_tc | at_cgroup},
};

constexpr ContextField xdp_fields[] = {
    {FIELD(xdp_md, data), at_xdp, 0, Kind::data},
    {FIELD(xdp_md, data_end), at_xdp, 0, Kind::data_end},
    {FIELD(xdp_md, data_meta), at_xdp, 0, Kind::data_meta},
    {FIELD(xdp_md, ingress_ifindex), at_xdp},
    {FIELD(xdp_md, rx_queue_index), at_xdp, 0, Kind::number, flow_parts},
};

#undef FIELD

constexpr uint32_t tc_next = TC_ACT_UNSPEC;

constexpr Hook::Verdict xdp_verdicts[] = {{XDP_ABORTED, "XDP_ABORTED", drops},
                                          {XDP_DROP, "XDP_DROP", drops},
                                          {XDP_PASS, "XDP_PASS"},
                                          {XDP_TX, "XDP_TX", steers},
                                          {XDP_REDIRECT, "XDP_REDIRECT", steers}};
constexpr Hook::Verdict tc_verdicts[] = {{tc_next, "TC_ACT_UNSPEC"},
                                         {TC_ACT_OK, "TC_ACT_OK"},
                                         {TC_ACT_RECLASSIFY, "TC_ACT_RECLASSIFY"},
                                         {TC_ACT_SHOT, "TC_ACT_SHOT", drops},
                                         {TC_ACT_PIPE, "TC_ACT_PIPE"},
                                         {TC_ACT_STOLEN, "TC_ACT_STOLEN", drops},
                                         {TC_ACT_QUEUED, "TC_ACT_QUEUED", drops},
                                         {TC_ACT_REPEAT, "TC_ACT_REPEAT"},
                                         {TC_ACT_REDIRECT, "TC_ACT_REDIRECT", steers},
                                         {TC_ACT_TRAP, "TC_ACT_TRAP", drops}};
constexpr Hook::Verdict socket_verdicts[] = {{0, "drop", drops}, {UINT32_MAX, "accept"}};
constexpr Hook::Verdict cgroup_verdicts[] = {{0, "drop", drops}, {1, "accept"}};

}  // namespace

constinit const Hook socket_hook{.name = "socket",
                                 .bit = at_socket,
                                 .kernel_type = BPF_PROG_TYPE_SOCKET_FILTER,
                                 .fields = skb_fields,
                                 .vlan_in_metadata = true,
                                 .has_packet_loads = true,
                                 .verdicts = socket_verdicts,
                                 .neutral_verdict = UINT32_MAX};
constinit const Hook xdp_hook{.name = "xdp",
                              .bit = at_xdp,
                              .kernel_type = BPF_PROG_TYPE_XDP,
                              .fields = xdp_fields,
                              .writes_packet = true,
                              .verdicts = xdp_verdicts,
                              .unnamed_verdicts = drops,
                              .neutral_verdict = XDP_PASS,
                              .drop_verdict = XDP_DROP};
// TC_ACT_OK is not neutral: it skips the programs that follow, firewalls included.
constinit const Hook tc_hook{.name = "tc",
                             .bit = at_tc,
                             .kernel_type = BPF_PROG_TYPE_SCHED_CLS,
                             .fields = skb_fields,
                             .vlan_in_metadata = true,
                             .has_packet_loads = true,
                             .writes_packet = true,
                             .verdicts = tc_verdicts,
                             .neutral_verdict = tc_next,
                             .drop_verdict = TC_ACT_SHOT};
// On egress, 2 and 3 also signal congestion.
constinit const Hook cgroup_hook{.name = "cgroup",
                                 .bit = at_cgroup,
                                 .kernel_type = BPF_PROG_TYPE_CGROUP_SKB,
                                 .fields = skb_fields,
                                 .starts_at_link_header = false,
                                 .vlan_in_metadata = true,
                                 .verdicts = cgroup_verdicts,
                                 .unnamed_verdicts = drops,
                                 .neutral_verdict = 1,
                                 .max_verdict = 3};
constinit const Hook memory_hook{.name = "memory", .bit = at_memory, .argument = Hook::Argument::memory};

std::string_view name_of(Action action) {
    switch (action) {
    case observes: return "observe";
    case drops: return "drop";
    case modifies: return "modify";
    case steers: return "redirect";
    }
    std::abort();
}

const ContextField* Hook::field_at(int64_t offset, unsigned size, bool writing) const {
    const auto found = std::ranges::find_if(fields, [&](const ContextField& field) {
        return offset >= field.offset && offset + size <= field.offset + field.size;
    });
    if (found == fields.end() || offset % size != 0 || !((writing ? found->writable_at : found->readable_at) & bit))
        return nullptr;
    // Only scratch space can be written in parts, and only a socket buffer's plain words can be read in parts.
    const bool in_parts = found->name == "cb" ||
                          (!writing && bit != at_xdp && found->kind == Kind::number && found->size != 8 && size <= 4);
    return size == found->size || in_parts ? &*found : nullptr;
}

const ContextField& Hook::field(std::string_view field_name) const {
    return *std::ranges::find(fields, field_name, &ContextField::name);
}

std::string Hook::verdict_name(uint32_t value) const {
    const auto found =
        std::ranges::find(verdicts, bit == at_socket && value != 0 ? neutral_verdict : value, &Verdict::value);
    return found == verdicts.end() ? std::to_string(static_cast<int32_t>(value)) : std::string(found->name);
}

const Hook* hook_named(std::string_view name) {
    const auto* found = std::ranges::find(packet_hooks, name, &Hook::name);
    return found == std::end(packet_hooks) ? nullptr : *found;
}

}  // namespace weir
