#include "vm/program/helper.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/map.hpp"

namespace weir {
namespace {

using enum Helper::Argument;
using enum Helper::Trait;
using Result = Helper::Result;

constexpr uint8_t skb = at_socket | at_tc | at_cgroup;
constexpr uint8_t direct = at_xdp | at_tc;
constexpr uint8_t any = skb | at_xdp;

#define NAMED(name) BPF_FUNC_##name, #name

// clang-format off
constexpr Helper helpers[] = {
    {NAMED(map_lookup_elem), {3, 19}, any, {map, key}, Result::element, takes_packet, looks_up},
    {NAMED(map_update_elem), {3, 19}, any, {map, key, value, number}, Result::number, takes_packet, updates},
    {NAMED(map_delete_elem), {3, 19}, any, {map, key}, Result::number, takes_packet, deletes},
    {NAMED(map_push_elem), {4, 20}, any, {map, value, number}, Result::number, takes_packet, queues},
    {NAMED(map_pop_elem), {4, 20}, any, {map, value_out}, Result::number, 0, queues},
    {NAMED(map_peek_elem), {4, 20}, any, {map, value_out}, Result::number, 0, queues},
    {NAMED(map_lookup_percpu_elem), {5, 19}, any, {map, key, number}, Result::element, takes_packet, looks_up},
    {NAMED(tail_call), {4, 2}, any, {context, map, number}, Result::nothing, 0, tail_calls},
    {NAMED(loop), {5, 17}, any, {number, callback, callback_data, number}},
    {NAMED(spin_lock), {5, 1}, any, {lock}, Result::nothing},
    {NAMED(spin_unlock), {5, 1}, any, {lock}, Result::nothing},

    {NAMED(ktime_get_ns), {4, 1}, any, {}, Result::number, reads_clock},
    {NAMED(ktime_get_boot_ns), {5, 8}, any, {}, Result::number, reads_clock},
    {NAMED(ktime_get_coarse_ns), {5, 11}, any, {}, Result::number, reads_clock},
    {NAMED(ktime_get_tai_ns), {6, 1}, any, {}, Result::number, reads_clock},
    {NAMED(jiffies64), {5, 6}, any, {}, Result::number, reads_clock},
    {NAMED(get_prandom_u32), {4, 1}, any, {}},
    {NAMED(get_smp_processor_id), {4, 1}, any, {}, Result::number, reveals_flow},
    {NAMED(get_numa_node_id), {4, 10}, any, {}, Result::number, reveals_flow},

    {NAMED(trace_printk), {4, 1}, any, {format, size}},
    {NAMED(perf_event_output), {4, 4}, any, {context, map, number, in, size_or_zero}, Result::number, 0, takes_events},
    {NAMED(ringbuf_output), {5, 8}, any, {map, in, size_or_zero, number}, Result::number, 0, takes_records},
    {NAMED(ringbuf_reserve), {5, 8}, any, {map, record_size, number}, Result::record, 0, takes_records},
    {NAMED(ringbuf_submit), {5, 8}, any, {record, number}, Result::nothing},
    {NAMED(ringbuf_discard), {5, 8}, any, {record, number}, Result::nothing},
    {NAMED(ringbuf_query), {5, 8}, any, {map, number}, Result::number, 0, takes_records},

    {NAMED(skb_load_bytes), {4, 5}, skb, {context, number, out, size}},
    {NAMED(skb_load_bytes_relative), {4, 18}, skb, {context, number, out, size, number},
     Result::number, reveals_packet},
    {NAMED(skb_store_bytes), {4, 1}, at_tc, {context, number, in, size, number}, Result::number, moves_packet},
    {NAMED(skb_pull_data), {4, 9}, at_tc, {context, number}, Result::number, moves_packet},
    {NAMED(l3_csum_replace), {4, 1}, at_tc, {context, number, number, number, number},
     Result::number, moves_packet | mixes_packet},
    {NAMED(l4_csum_replace), {4, 1}, at_tc, {context, number, number, number, number},
     Result::number, moves_packet | mixes_packet},
    {NAMED(csum_diff), {4, 6}, direct, {in_or_null, size_or_zero, in_or_null, size_or_zero, number},
     Result::number, takes_packet},
    {NAMED(csum_update), {4, 9}, at_tc, {context, number}, Result::number, changes_packet | reveals_packet},
    {NAMED(csum_level), {5, 8}, at_tc, {context, number}, Result::number, changes_packet},
    {NAMED(skb_vlan_push), {4, 3}, at_tc, {context, number, number}, Result::number, moves_packet | mixes_packet},
    {NAMED(skb_vlan_pop), {4, 3}, at_tc, {context}, Result::number, moves_packet | mixes_packet},
    {NAMED(skb_change_proto), {4, 8}, at_tc, {context, number, number}, Result::number, moves_packet | mixes_packet},
    {NAMED(skb_change_type), {4, 8}, at_tc, {context, number}, Result::number, changes_packet},
    {NAMED(skb_change_tail), {4, 9}, at_tc, {context, number, number}, Result::number, moves_packet},
    {NAMED(skb_change_head), {4, 10}, at_tc, {context, number, number}, Result::number, moves_packet | mixes_packet},
    {NAMED(skb_adjust_room), {4, 13}, at_tc, {context, number, number, number},
     Result::number, moves_packet | mixes_packet},
    {NAMED(skb_ecn_set_ce), {5, 1}, at_tc | at_cgroup, {context}, Result::number, changes_packet},
    {NAMED(set_hash), {4, 13}, at_tc, {context, number}, Result::number, changes_packet},
    {NAMED(set_hash_invalid), {4, 9}, at_tc, {context}, Result::number, changes_packet},
    {NAMED(xdp_adjust_head), {4, 10}, at_xdp, {context, number}, Result::number, moves_packet | mixes_packet},
    {NAMED(xdp_adjust_meta), {4, 15}, at_xdp, {context, number}, Result::number, moves_packet | mixes_packet},
    {NAMED(xdp_adjust_tail), {4, 18}, at_xdp, {context, number}, Result::number, moves_packet},
    {NAMED(xdp_get_buff_len), {5, 18}, at_xdp, {context}},
    {NAMED(xdp_load_bytes), {5, 18}, at_xdp, {context, number, out, size}, Result::number, spares_on_failure},
    {NAMED(xdp_store_bytes), {5, 18}, at_xdp, {context, number, in, size}, Result::number, changes_packet},

    {NAMED(redirect), {4, 4}, direct, {number, number}, Result::number, steers_packet},
    {NAMED(redirect_map), {4, 14}, at_xdp, {map, number, number}, Result::number, steers_packet, redirects},
    {NAMED(redirect_neigh), {5, 10}, at_tc, {number, in_or_null, size_or_zero, number}, Result::number, steers_packet},
    {NAMED(redirect_peer), {5, 10}, at_tc, {number, number}, Result::number, steers_packet},
    {NAMED(clone_redirect), {4, 2}, at_tc, {context, number, number}, Result::number, moves_packet | steers_packet},

    {NAMED(fib_lookup), {4, 18}, direct, {context, in_out, size, number}, Result::number, needs_stack | reveals_flow},
    {NAMED(get_hash_recalc), {4, 8}, at_tc, {context},
     Result::number, needs_stack | changes_packet | reveals_packet},
    {NAMED(get_cgroup_classid), {4, 3}, at_tc, {context}, Result::number, needs_stack | reveals_flow},
    {NAMED(get_route_realm), {4, 4}, at_tc, {context}, Result::number, needs_stack | reveals_flow},
    {NAMED(get_socket_cookie), {4, 12}, skb, {context}, Result::number, needs_stack | reveals_flow},
    {NAMED(get_socket_uid), {4, 12}, skb, {context}, Result::number, needs_stack | reveals_flow},
    {NAMED(skb_cgroup_id), {4, 18}, at_tc | at_cgroup, {context}, Result::number, needs_stack | reveals_flow},
    {NAMED(skb_ancestor_cgroup_id), {4, 19}, at_tc | at_cgroup, {context, number},
     Result::number, needs_stack | reveals_flow},
    {NAMED(skb_under_cgroup), {4, 8}, at_tc, {context, map, number},
     Result::number, needs_stack | reveals_flow, holds_cgroups},
    {NAMED(skb_get_tunnel_key), {4, 3}, at_tc, {context, out, size, number},
     Result::number, needs_stack | reveals_flow},
    {NAMED(skb_set_tunnel_key), {4, 3}, at_tc, {context, in, size, number},
     Result::number, needs_stack | changes_packet},
    {NAMED(skb_get_tunnel_opt), {4, 6}, at_tc, {context, out, size}, Result::number, needs_stack | reveals_flow},
    {NAMED(skb_set_tunnel_opt), {4, 6}, at_tc, {context, in, size},
     Result::number, needs_stack | changes_packet},
    {NAMED(skb_get_xfrm_state), {4, 18}, at_tc, {context, number, out, size, number},
     Result::number, needs_stack | reveals_flow},
    {NAMED(sk_lookup_tcp), {4, 20}, direct | at_cgroup, {context, in, size_or_zero, number, number},
     Result::held_socket, needs_stack | takes_packet | reveals_flow},
    {NAMED(sk_lookup_udp), {4, 20}, direct | at_cgroup, {context, in, size_or_zero, number, number},
     Result::held_socket, needs_stack | takes_packet | reveals_flow},
    {NAMED(skc_lookup_tcp), {5, 2}, direct | at_cgroup, {context, in, size_or_zero, number, number},
     Result::held_socket, needs_stack | takes_packet | reveals_flow},
    {NAMED(sk_release), {4, 20}, direct | at_cgroup, {held_socket}, Result::number, needs_stack},
    {NAMED(sk_assign), {5, 7}, at_tc, {context, socket, number},
     Result::number, needs_stack | changes_packet | steers_packet},
    {NAMED(tcp_check_syncookie), {5, 2}, direct, {socket, in, size, in, size},
     Result::number, needs_stack | takes_packet},
    {NAMED(tcp_gen_syncookie), {5, 4}, direct, {socket, in, size, in, size},
     Result::number, needs_stack | takes_packet},

    {5, "identity", {}, at_memory, {number}},  // The conformance vectors call this.
};
// clang-format on

#undef NAMED

/// The verifier and the rewrites ask at every call that they pass.
constexpr auto helpers_by_number = [] {
    std::array<const Helper*, std::ranges::max(helpers, {}, &Helper::number).number + 1> table{};
    for (const Helper& helper : helpers)
        if (helper.hooks != at_memory) table[helper.number] = &helper;
    return table;
}();

unsigned base_price(const Helper& helper) {
    if (helper.number == BPF_FUNC_trace_printk) return 1000;
    if (helper.traits & (needs_stack | steers_packet) || helper.map_use & (takes_events | takes_records)) return 200;
    if (helper.changes_map() || helper.traits & moves_packet) return 100;
    return helper.map_use != 0 || helper.traits & (reads_clock | takes_packet) ? 30 : 10;
}

}  // namespace

bool Helper::changes_map() const {
    return (map_use & (updates | deletes | queues)) && number != BPF_FUNC_map_peek_elem;
}

unsigned Helper::price(uint32_t bytes) const {
    constexpr uint32_t included_bytes = 512, bytes_per_instruction = 8;
    return base_price(*this) + (bytes - std::min(bytes, included_bytes)) / bytes_per_instruction;
}

std::span<const Helper> all_helpers() { return helpers; }

const Helper* find_helper(uint64_t helper_number) {
    return helper_number < helpers_by_number.size() ? helpers_by_number[helper_number] : nullptr;
}

const Helper* find_helper(const Hook& hook, uint64_t helper_number) {
    const auto* found = std::ranges::find_if(
        helpers, [&](const Helper& helper) { return helper.number == helper_number && (helper.hooks & hook.bit); });
    return found == std::end(helpers) ? nullptr : found;
}

}  // namespace weir
