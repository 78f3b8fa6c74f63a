#include "user/attach/tracer.hpp"

#include <fmt/args.h>
#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/attach/generated.hpp"

namespace weir::attach {
namespace {

constexpr uint32_t largest_batch = 1 << 20;
constexpr uint32_t most_record_overhead = BPF_RINGBUF_HDR_SZ + 7;  ///< Records are padded to eight bytes.

// A per-CPU map's values are too small for a packet, so each CPU has an entry of a plain array.
constexpr const char* find_copy = R"(
    call {get_smp_processor_id}
    stxw [r10-4], r0
    lddw r1, map {copies}
    mov r2, r10
    add r2, -4
    call {map_lookup_elem}
    jeq r0, 0, done
    mov r7, r0
)";

constexpr const char* select_packet = R"(
    jeq32 r0, {selected}, selected
    jeq32 r0, {rejected}, done
    lddw r1, map_value {counts}
    mov r2, 1
    lock add [r1+{too_deep}], r2
    ja done
selected:
)";

constexpr const char* measure_xdp = R"(
    mov r1, r6
    call {xdp_get_buff_len}
    mov32 r4, r0
)";

constexpr const char* measure_skb = R"(
    mov r2, 0
    ldxw r1, [r6+{vlan_present}]
    jeq r1, 0, untagged
    ldxw r2, [r6+{vlan_proto}]
    ldxw r1, [r6+{vlan_tci}]
    stxh [r7+{tag}], r1
untagged:
    stxh [r7+{tag_type}], r2
    ldxw r4, [r6+{len}]
)";

constexpr const char* copy_packet = R"(
    stxw [r7+{length}], r4
    jle r4, {snap_length}, fits
    mov r4, {snap_length}
fits:
    jlt r4, 1, done
    stxw [r7+{captured}], r4
    stw [r7+{is_egress}], {direction}
    mov r1, r6
    mov r2, 0
    mov r3, r7
    add r3, {header_size}
    call {load_bytes}
    call {ktime_get_ns}
    stxdw [r7+{time_ns}], r0
    mov r0, 1
    exit
done:
    mov r0, 0
    exit
)";

// Waking the reader costs more than all the rest, so only a packet that completes a batch does it. Two CPUs that
// complete one together may each miss that, so a ring holds several batches.
constexpr const char* send_copy = R"(
    stw [r10-4], 0
    lddw r1, map {outcomes}
    mov r2, r10
    add r2, -4
    call {map_lookup_elem}
    jeq r0, 0, done
    ldxdw r1, [r0]
    stxdw [r7+{outcome}], r1
    lddw r1, map {ring}
    mov r2, {bytes_waiting}
    call {ringbuf_query}
    ldxw r3, [r7+{captured}]
    jgt r3, {snap_length}, done
    add r3, {header_size}
    and r0, {batch_mask}
    add r0, r3
    mov r4, {usual_wakeup}
    jlt r0, {batch_end}, send
    mov r4, {force_wakeup}
send:
    lddw r1, map {ring}
    mov r2, r7
    call {ringbuf_output}
    jeq r0, 0, done
    lddw r1, map_value {counts}
    mov r2, 1
    lock add [r1+{lost}], r2
done:
    mov r0, 0
    exit
)";

using Names = fmt::dynamic_format_arg_store<fmt::format_context>;

Names fixed_names() {
    Names names;
    const auto add = [&](const char* name, size_t value) { names.push_back(fmt::arg(name, value)); };
#define HELPER(name) add(#name, BPF_FUNC_##name)
#define OFFSET(type, field) add(#field, offsetof(type, field))
    // clang-format off
    HELPER(get_smp_processor_id); HELPER(map_lookup_elem); HELPER(xdp_get_buff_len);
    HELPER(ktime_get_ns); HELPER(ringbuf_output); HELPER(ringbuf_query);
    OFFSET(__sk_buff, len); OFFSET(__sk_buff, vlan_present); OFFSET(__sk_buff, vlan_proto); OFFSET(__sk_buff, vlan_tci);
    OFFSET(TraceHeader, time_ns); OFFSET(TraceHeader, outcome); OFFSET(TraceHeader, length);
    OFFSET(TraceHeader, captured); OFFSET(TraceHeader, tag_type); OFFSET(TraceHeader, tag);
    OFFSET(TraceHeader, is_egress); OFFSET(TraceCounts, lost); OFFSET(TraceCounts, too_deep);
    // clang-format on
#undef OFFSET
#undef HELPER
    add("header_size", sizeof(TraceHeader));
    add("bytes_waiting", BPF_RB_AVAIL_DATA);
    add("force_wakeup", BPF_RB_FORCE_WAKEUP);
    add("selected", InnerFilter::selected);
    add("rejected", InnerFilter::rejected);
    return names;
}

}  // namespace

ProgramSet tracer_programs(const Expression& expression, const HookPlace& place, uint32_t snap_length,
                           uint32_t ring_size, bool is_immediate) {
    const InnerFilter inner(expression, place);
    const bool is_xdp = place.hook == &xdp_hook;
    Names names = fixed_names();
    const auto add = [&](const char* name, size_t value) { names.push_back(fmt::arg(name, value)); };
    const auto add_map = [&](const char* name, MapSpec map) {
        add(name, inner.maps->size());
        inner.maps->push_back(std::move(map));
    };
    const uint32_t copy_size = sizeof(TraceHeader) + snap_length;
    add_map("ring", {trace_ring, BPF_MAP_TYPE_RINGBUF, 0, 0, ring_size});
    add_map("counts", single_value(trace_counts, sizeof(TraceCounts)));
    add_map("copies", {"weir_copies", BPF_MAP_TYPE_ARRAY, 4, copy_size, possible_cpus()});
    add_map("outcomes", {"weir_outcome", BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(Outcome), 1});
    add("snap_length", snap_length);
    const uint32_t batch = std::min(ring_size / 8, largest_batch);
    add("batch_mask", batch - 1);
    add("batch_end", batch - most_record_overhead);
    add("usual_wakeup", is_immediate ? 0 : BPF_RB_NO_WAKEUP);
    add("direction", place.is_egress.value_or(false));
    add("load_bytes", is_xdp ? BPF_FUNC_xdp_load_bytes : BPF_FUNC_skb_load_bytes);

    const std::string before =
        std::string(select_packet) + find_copy + (is_xdp ? measure_xdp : measure_skb) + copy_packet;
    const std::string after = std::string(find_copy) + send_copy;
    return {.programs = {generate_after(inner.filter.program, "weir_dump", fmt::vformat(before, names), inner.maps),
                         generate("weir_dump_send", *place.hook, fmt::vformat(after, names), inner.maps)},
            .contents = inner.filter.maps,
            .takes_fragments = true};
}

}  // namespace weir::attach
