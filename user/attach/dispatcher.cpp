#include "user/attach/dispatcher.hpp"

#include <fmt/core.h>
#include <linux/pkt_cls.h>

#include <algorithm>
#include <tuple>

#include "user/attach/generated.hpp"
#include "user/attach/kernel_objects.hpp"

namespace weir::attach {
namespace {

/// In the dispatcher, r6 is the context, r7 the verdict, r8 who gave it, and r9 has a bit for each tracer that asked.
class DispatcherWriter {
public:
    DispatcherWriter(std::span<const Tenant* const> tenants, std::shared_ptr<const Maps> maps)
        : tenants_(tenants),
          maps_(std::move(maps)),
          hook_(tenants.front()->lease.hook()),
          is_traced_(tenants.front()->lease.traces) {}

    Verified write() {
        add("mov r6, r1; stw [r10-4], 0; mov32 r7, {}", neutral());
        if (is_traced_) add("mov r9, 0");
        for (size_t i = 0; i < tenants_.size(); ++i) tenants_[i]->lease.traces ? ask_tracer(i) : run_program(i);
        add("mov32 r7, {}", neutral());
        if (is_traced_) add("mov r8, 0");
        add("decided:");
        for (size_t i = 0; i < tenants_.size() && tenants_[i]->lease.traces; ++i) tell_tracer(i);
        finish();
        return generate(dispatcher_name, hook_, main_ + stand_ins_, maps_);
    }

    std::span<const Verified> bodies() const { return bodies_; }

private:
    // Each tenant has these three maps.
    static size_t slot(size_t i) { return 3 * i; }
    static size_t counters(size_t i) { return 3 * i + 1; }
    static size_t lease(size_t i) { return 3 * i + 2; }

    int32_t neutral() const { return static_cast<int32_t>(hook_.neutral_verdict); }

    template <class... Arguments>
    void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        main_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
    }

    /// What an empty slot gives is read from a map. Were it a constant, verifiers before Linux 6.19 would take it for
    /// the result of every call, and remove the code for the others.
    void call(size_t i, unsigned entry) {
        add("mov r1, r6; call local enter{}_{}", i, entry);
        bodies_.push_back(generate(
            "weir_enter", hook_,
            fmt::format(
                "lddw r2, map {}; mov r3, {}; call {}; lddw r0, map_value {}; ldxw r0, [r0]; and32 r0, {}; exit",
                slot(i), entry, +BPF_FUNC_tail_call, lease(i), static_cast<int32_t>(hook_.max_verdict)),
            maps_));
        // See `LoadOptions::bodies`.
        stand_ins_ += fmt::format("enter{}_{}: ldxw r0, [r1+{}]\n", i, entry, hook_.field("ingress_ifindex").offset);
        for (size_t size = 2; size < bodies_.back().program().slots.size(); ++size) stand_ins_ += "mov r1, 0\n";
        stand_ins_ += "exit\n";
    }

    void find_counters(size_t i, std::string_view otherwise) {
        add("lddw r1, map {}; mov r2, r10; add r2, -4; call {}; jeq r0, 0, {}{}", counters(i),
            +BPF_FUNC_map_lookup_elem, otherwise, i);
    }

    void run_program(size_t i) {
        const Lease& terms = tenants_[i]->lease;
        if (terms.deadline_ns != 0)
            add("call {}; lddw r1, {}; jge r0, r1, next{}", +BPF_FUNC_ktime_get_coarse_ns, terms.deadline_ns, i);
        // So its programs and its counts can be stopped together, without waiting for the kernel to let go of the hook.
        if (terms.counts)
            add("lddw r1, map_value {}; ldxb r1, [r1+{}]; jne r1, 0, next{}", lease(i), offsetof(Lease, is_withdrawn),
                i);
        // Nothing is left to do with the last verdict, so that program need not come back.
        if (i + 1 == tenants_.size() && !terms.counts && !is_traced_ && hook_.bit & (at_xdp | at_tc))
            return add("mov r1, r6; lddw r2, map {}; mov r3, 0; call {}; next{}:", slot(i), +BPF_FUNC_tail_call, i);
        call(i, 0);
        add("mov32 r7, r0");
        if (terms.counts) count(i);
        if (is_traced_) add("mov32 r8, {}", tenants_[i]->id);
        if (&hook_ == &tc_hook)  // The kernel goes on after any other verdict, so none may skip a firewall here.
            for (const int last : {TC_ACT_OK, TC_ACT_SHOT, TC_ACT_STOLEN, TC_ACT_REDIRECT, TC_ACT_TRAP})
                add("jeq32 r7, {}, decided", last);
        else
            add("jne32 r7, {}, decided", neutral());
        add("next{}:", i);
    }

    void count(size_t i) {
        constexpr size_t last = std::tuple_size_v<VerdictCounts> - 1;
        find_counters(i, "counted");
        add("mov32 r1, r7");
        if (&hook_ == &socket_hook) add("jeq r1, 0, named{0}; mov32 r1, -1; named{0}:", i);  // Any length is "accept".
        add("add32 r1, 1; jle r1, {1}, usual{0}; mov r1, {1}; usual{0}: lsh r1, 3; add r0, r1", i, last);
        // XDP and tc run with soft interrupts off. At the others, one packet can interrupt another on the same CPU.
        if (hook_.bit & (at_xdp | at_tc))
            add("ldxdw r1, [r0]; add r1, 1; stxdw [r0], r1");
        else
            add("mov r1, 1; lock add [r0], r1");
        add("counted{}:", i);
    }

    void ask_tracer(size_t i) {
        call(i, 0);
        add("and r0, 1; lsh r0, {}; or r9, r0", i);
    }

    void tell_tracer(size_t i) {
        add("mov r0, r9; and r0, {}; jeq r0, 0, told{}", 1U << i, i);
        find_counters(i, "told");
        add("stxw [r0+{}], r7; stxw [r0+{}], r8", offsetof(Outcome, verdict), offsetof(Outcome, decider));
        call(i, 1);
        add("told{}:", i);
    }

    void finish() {
        add("mov r0, r7");
        if (&hook_ == &socket_hook) add("mov r0, 0");  // Nobody reads the socket, so nothing is queued for it.
        if (&hook_ == &cgroup_hook) add("and r0, {}", tenants_.front()->lease.is_egress ? hook_.max_verdict : 1);
        add("exit");
    }

    std::span<const Tenant* const> tenants_;
    std::shared_ptr<const Maps> maps_;
    const Hook& hook_;
    bool is_traced_;
    std::string main_;
    std::string stand_ins_;
    std::vector<Verified> bodies_;
};

/// A filter stays after its command is killed, and only a dispatcher is harmless then.
bool can_run_alone(const Lease& lease) {
    return !lease.counts && !lease.traces && lease.deadline_ns == 0 && lease.holder != Lease::Holder::filter;
}

}  // namespace

bool runs_before(const Tenant& left, const Tenant& right) {
    return std::tuple(!left.lease.traces, left.lease.priority, left.id) <
           std::tuple(!right.lease.traces, right.lease.priority, right.id);
}

LoadOptions load_options_for(const Lease& lease, std::span<const int> maps) {
    return {.maps = maps, .on_cgroup_ingress = !lease.is_egress, .takes_fragments = lease.takes_fragments != 0};
}

Descriptor entry_program(std::vector<const Tenant*> tenants) {
    std::ranges::sort(tenants, [](const Tenant* left, const Tenant* right) { return runs_before(*left, *right); });
    const Tenant& first = *tenants.front();
    if (tenants.size() == 1 && can_run_alone(first.lease)) return duplicate(first.program.get());

    const auto specs = std::make_shared<Maps>();
    std::vector<int> maps;
    for (const Tenant* tenant : tenants) {
        const uint32_t counters_size = tenant->lease.traces ? sizeof(Outcome) : sizeof(VerdictCounts);
        specs->insert(specs->end(), {MapSpec{"slot", BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 2},
                                     MapSpec{"counters", BPF_MAP_TYPE_PERCPU_ARRAY, 4, counters_size, 1},
                                     single_value("lease", sizeof(Lease))});
        maps.insert(maps.end(), {tenant->slot.get(), tenant->counters.get(), tenant->lease_map.get()});
    }
    DispatcherWriter writer(tenants, specs);
    const Verified dispatcher = writer.write();
    LoadOptions options = load_options_for(first.lease, maps);
    options.bodies = writer.bodies();
    const KernelProgram loaded(dispatcher, options);
    // So that a tenant whose command is killed can still be found, and cleared away.
    for (const Tenant* tenant : tenants) bind_map(loaded.descriptor(), tenant->lease_map.get());
    return duplicate(loaded.descriptor());
}

}  // namespace weir::attach
