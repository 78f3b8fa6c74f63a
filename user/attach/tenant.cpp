#include "user/attach/tenant.hpp"

#include <algorithm>

#include "user/attach/kernel_objects.hpp"
#include "user/hook/kernel_map.hpp"
#include "vm/base/error.hpp"

namespace weir::attach {

static_assert(std::has_unique_object_representations_v<Lease>, "padding would go to the kernel uninitialised");

const Hook& Lease::hook() const {
    const auto* found = std::ranges::find(packet_hooks, hook_bit, &Hook::bit);
    if (found == std::end(packet_hooks)) throw Error(map_name, "it names no hook", "use the weir that attached it");
    return **found;
}

HookPlace Lease::place() const {
    return {&hook(), hook_bit & (at_tc | at_cgroup) ? std::optional<bool>(is_egress) : std::nullopt, mode};
}

std::optional<std::chrono::nanoseconds> Lease::time_left() const {
    if (deadline_ns == 0) return std::nullopt;
    return std::chrono::nanoseconds(deadline_ns) - Clock::now().time_since_epoch();
}

bool Lease::shares_hook_with(const Lease& other) const {
    return is_at_shared_hook() && hook_bit == other.hook_bit && interface == other.interface &&
           is_egress == other.is_egress && holder == other.holder && link == other.link;
}

std::optional<Lease> read_lease(int map) {
    const bpf_map_info info = map_info(map);
    Lease lease;
    if (info.name != std::string_view(Lease::map_name) || info.type != BPF_MAP_TYPE_ARRAY ||
        info.value_size != sizeof lease || !read_entry(map, 0, &lease))
        return std::nullopt;
    return lease;
}

bool Tenant::open() {
    // The description goes at the moment when its owner does. The slot must then be left alone: the kernel has yet to
    // empty it, and closing it again before that would lose a reference.
    description = open_map(lease.description);
    if (!description) return false;
    slot = open_map(lease.slot);
    counters = open_map(lease.counters);
    if (!slot || !counters) return false;
    // Reading a map writes as many bytes as it says, and anyone with CAP_BPF can make a lease.
    const bpf_map_info info = map_info(slot.get());
    uint32_t program_id = 0;
    if (info.type != BPF_MAP_TYPE_PROG_ARRAY || !read_entry(slot.get(), 0, &program_id)) return false;
    program = open_program(program_id);
    const bpf_map_info counts = map_info(counters.get());
    return program && counts.key_size == sizeof(uint32_t) && counts.value_size <= sizeof(VerdictCounts);
}

Tenant Tenant::create(const Lease& lease, Descriptor counters) {
    Tenant tenant{.lease = lease};
    // The survey relies on the order of these two.
    tenant.lease_map = create_map(BPF_MAP_TYPE_ARRAY, Lease::map_name, sizeof(Lease));
    tenant.slot = create_map(BPF_MAP_TYPE_PROG_ARRAY, "weir_slot", sizeof(uint32_t), 2);
    tenant.counters =
        counters ? std::move(counters) : create_map(BPF_MAP_TYPE_PERCPU_ARRAY, "weir_verdicts", sizeof(VerdictCounts));
    tenant.id = map_info(tenant.lease_map.get()).id;
    tenant.lease.slot = map_info(tenant.slot.get()).id;
    tenant.lease.counters = map_info(tenant.counters.get()).id;
    tenant.save();
    return tenant;
}

void Tenant::save() const { write_entry(lease_map.get(), 0, &lease); }

Tally Tenant::verdicts() const {
    std::vector<VerdictCounts> by_cpu(possible_cpus());
    read_entry(counters.get(), 0, by_cpu.data());
    Tally tally(lease.hook());
    for (const VerdictCounts& counts : by_cpu)
        for (uint32_t i = 0; i < counts.size(); ++i) tally.add(i + 1 < counts.size() ? i - 1 : Tally::other, counts[i]);
    return tally;
}

}  // namespace weir::attach
