#include "user/object/hooks.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <array>

#include "user/object/types.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/program/helper.hpp"

namespace weir::object {
namespace {

using Hooks = uint8_t;  ///< `HookBit`s. None means a program of another kind.

/// The first prefix that matches counts. Old loaders compared only prefixes, hence "xdp1" and "socket2".
constexpr std::pair<std::string_view, Hooks> prefixes[] = {
    {"xdp", at_xdp},           {"tc/", at_tc},    {"tc_", at_tc},        {"tcx/", at_tc},
    {"classifier", at_tc},     {"action", at_tc}, {"socket", at_socket}, {"cgroup_skb", at_cgroup},
    {"cgroup/skb", at_cgroup}, {"cgroup/", 0},
};

/// What comes before any "/", "." or "+" in the sections of the other kinds of program.
constexpr std::string_view other_kinds[] = {
    "fentry",       "fexit",      "flow_dissector", "fmod_ret",       "freplace",   "iter",
    "kprobe",       "kretprobe",  "kretsyscall",    "ksyscall",       "lirc_mode2", "lsm",
    "lsm_cgroup",   "lwt_in",     "lwt_out",        "lwt_seg6local",  "lwt_xmit",   "netfilter",
    "netkit",       "perf_event", "raw_tp",         "raw_tracepoint", "sk_lookup",  "sk_msg",
    "sk_reuseport", "sk_skb",     "sockops",        "struct_ops",     "syscall",    "tp",
    "tp_btf",       "tracepoint", "uprobe",         "uretprobe",      "usdt",
};

/// The contexts of the other kinds that a section's name may fail to give away.
constexpr std::string_view other_contexts[] = {
    "bpf_nf_ctx",
    "bpf_perf_event_data",
    "bpf_raw_tracepoint_args",
    "bpf_sk_lookup",
    "bpf_sock",
    "bpf_sock_addr",
    "bpf_sock_ops",
    "bpf_sockopt",
    "bpf_sysctl",
    "pt_regs",
    "sk_msg_md",
    "sk_reuseport_md",
};

template <size_t n>
bool is_among(const std::string_view (&names)[n], std::string_view name) {
    return std::ranges::find(names, name) != std::end(names);
}

Hooks by_section(std::string_view section) {
    if (section.starts_with('?')) section.remove_prefix(1);  // Tells libbpf not to load it unasked.
    if (section == "tc") return at_tc;
    for (const auto& [prefix, hooks] : prefixes)
        if (section.starts_with(prefix)) return hooks;
    return is_among(other_kinds, section.substr(0, section.find_first_of("/.+"))) ? 0 : at_packet_hooks;
}

Hooks by_argument(const Object::Entry& entry, const Types* types) {
    if (entry.functions.empty()) return at_packet_hooks;
    const BtfType& prototype = types->plain((*types)[entry.functions.front().type].target);
    if (prototype.members.empty()) return at_packet_hooks;
    const std::string_view context = types->plain(types->plain(prototype.members.front().type).target).name;
    if (context == "xdp_md") return at_xdp;
    if (context == "__sk_buff") return at_packet_hooks & ~at_xdp;
    return is_among(other_contexts, context) ? 0 : at_packet_hooks;
}

template <class Allows>
Hooks hooks_where(const Allows& allows) {
    Hooks hooks = 0;
    for (const Hook* hook : packet_hooks)
        if (allows(*hook)) hooks |= hook->bit;
    return hooks;
}

/// Narrows the hooks to those where a program's instructions make sense. It reads them in order and ignores jumps,
/// which is enough for a guess: the verifier then judges the program at that hook.
class Evidence {
public:
    Evidence(std::span<const Slot> slots, Hooks candidates) : hooks_(candidates) {
        holds_[r1] = Content::context;
        for (const Slot& slot : slots)
            if (!std::has_single_bit(hooks_)) consider(slot);
    }

    Hooks hooks() const { return hooks_; }

private:
    /// The context's first word is `data` at XDP, and a length elsewhere.
    enum class Content : uint8_t { other, context, first_word };

    void narrow(Hooks hooks) {
        if (hooks_ & hooks) hooks_ &= hooks;
    }

    void consider(const Slot& slot) {
        switch (BPF_CLASS(slot.opcode)) {
        case BPF_LDX:
            access(slot, slot.src, false);
            holds_[slot.dst] =
                holds_[slot.src] == Content::context && slot.offset == 0 ? Content::first_word : Content::other;
            break;
        case BPF_ST:
        case BPF_STX: access(slot, slot.dst, true); break;
        case BPF_LD:
            if (BPF_MODE(slot.opcode) == BPF_ABS || BPF_MODE(slot.opcode) == BPF_IND) {
                narrow(hooks_where([](const Hook& hook) { return hook.has_packet_loads; }));
                clobber();
            }
            holds_[slot.dst] = Content::other;
            break;
        case BPF_ALU:
        case BPF_ALU64:
            holds_[slot.dst] = slot.opcode == (BPF_ALU64 | BPF_MOV | BPF_X) ? holds_[slot.src] : Content::other;
            break;
        default:
            if (slot.opcode != (BPF_JMP | BPF_CALL)) break;
            if (slot.src == 0) narrow(hooks_where([&](const Hook& hook) { return find_helper(hook, slot.imm); }));
            clobber();
        }
    }

    void access(const Slot& slot, unsigned base, bool writing) {
        if (holds_[base] == Content::first_word) narrow(at_xdp);
        if (holds_[base] != Content::context) return;
        const unsigned size =
            std::ranges::find(opcodes::sizes, BPF_SIZE(slot.opcode), &opcodes::Row<uint8_t>::code)->meaning;
        narrow(hooks_where([&](const Hook& hook) { return hook.field_at(slot.offset, size, writing); }));
    }

    void clobber() { std::fill_n(holds_.begin(), r5 + 1, Content::other); }

    Hooks hooks_;
    std::array<Content, 16> holds_{};  ///< By register number, valid or not.
};

Hooks candidates_for(const Object::Entry& entry, const Types* types, const Hook* fallback) {
    const Hooks named = by_section(entry.section);
    if (named != at_packet_hooks) return named;
    if (fallback) return fallback->bit & at_packet_hooks;
    const Hooks hooks = Evidence(entry.program.slots, by_argument(entry, types)).hooks();
    // Suricata's socket filters have this name, and so do some tc programs.
    return entry.section == "filter" && (hooks & at_socket) ? Hooks{at_socket} : hooks;
}

/// How many of an object's programs have each set of candidates.
using Votes = std::array<size_t, at_packet_hooks + 1>;

/// Where doubt remains, a program is taken to be like most of those that leave none.
const Hook* likeliest(Hooks candidates, const Votes& votes) {
    const Hook* best = nullptr;
    for (const Hook* hook : {&tc_hook, &xdp_hook, &socket_hook, &cgroup_hook})
        if ((hook->bit & candidates) && (!best || votes[hook->bit] > votes[best->bit])) best = hook;
    return best;
}

}  // namespace

void assign_hooks(std::span<Object::Entry> programs, const Types* types, const Hook* fallback) {
    std::vector<Hooks> candidates;
    for (const Object::Entry& entry : programs) candidates.push_back(candidates_for(entry, types, fallback));
    Votes votes{};
    for (const Hooks hooks : candidates) ++votes[hooks];

    for (size_t i = 0; Object::Entry & entry : programs) {
        entry.program.hook = likeliest(candidates[i++], votes);
        if (entry.program.hook) continue;
        entry.refusal = Refusal{
            entry.program.origin(0), fmt::format("the program in section {} is not a packet program", entry.section),
            "weir takes XDP, tc, socket-filter and cgroup-skb programs", Refusal::Kind::unsupported};
    }
}

}  // namespace weir::object
