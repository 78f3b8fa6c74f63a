#include "user/policy/permissions.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/helper.hpp"

namespace weir {
namespace {

/// The first instruction that names the map, if any does.
Origin first_use(const Program& program, MapIndex map) {
    const Code code = well_formed(program, decode(program.slots));
    const auto found = std::ranges::find(code, map, map_named_by);
    return program.origin(found == code.end() ? 0 : found - code.begin());
}

uint64_t memory_of(const MapSpec& map, unsigned cpus) {
    const MapKind* kind = map_kind(map.type);
    // The kernel takes the shape of a map's members from a real map, so a template costs as much as one.
    const MapSpec real{{}, map.type, map.key_size, map.value_size, map.max_entries};
    uint64_t bytes = 0;
    return __builtin_mul_overflow(real.memory_bytes(), kind && kind->per_cpu ? cpus : 1, &bytes) ? UINT64_MAX : bytes;
}

void check_map(const Program& program, MapIndex index, const Policy& policy) {
    const MapSpec& map = (*program.maps)[index];
    const auto refuse = [&](std::string_view cause, std::string remedy = {}) {
        throw Refusal{first_use(program, index), fmt::format("the map {} {}", map.name, cause), std::move(remedy)};
    };
    const MapKind* kind = map_kind(map.type);
    if (!kind) refuse(fmt::format("is of type {}, which weir does not model", map.type));
    if (!policy.allows(*kind) && !map.is_global_data)
        refuse(fmt::format("is of the kind \"{}\", which is not among the policy's maps", kind->name));
    if (map.pinned) refuse("asks to be pinned, and no policy lets a map outlive its program", "remove its pinning");
    if (map.flags & BPF_F_ZERO_SEED)
        refuse("has BPF_F_ZERO_SEED, so its keys could be made to collide, and a look-up to take far over its price",
               "remove that flag");
    // The proof takes constants as known, so they decide which code is kept, and whether it is accepted at all.
    if (map.frozen && (policy.secret.maps.contains(map.name) || policy.untrusted.maps.contains(map.name)))
        refuse("holds constants, so it cannot be among the policy's secret or untrusted maps",
               "keep that data in an array");
    for (const MapSpec::Member& member : map.members)
        if (member.name.starts_with("weir.")) refuse("has one of weir's own maps for a member");
    if (map.name.starts_with("weir.")) refuse("has a name that weir keeps for its own");
}

/// Those into the packet do not count, since they become offsets.
bool subtracts_pointers(const Surveyed& program, Pc pc) {
    const auto* in = std::get_if<Alu>(&program.verified.code()[pc]);
    const auto stays_a_pointer = [](const Value& value) { return !value.is_number() && !value.is_of_packet(); };
    return in && in->op == AluOp::sub && in->src.reg &&
           std::ranges::any_of(program.survey.values(pc, *in->src.reg), stays_a_pointer);
}

}  // namespace

uint64_t memory_of(const Maps& maps, unsigned cpus) {
    uint64_t total = 0;
    for (const MapSpec& map : maps) total += std::min(memory_of(map, cpus), UINT64_MAX - total);
    return total;
}

void check_declarations(const Program& program, const Policy& policy, unsigned cpus) {
    if (!(policy.hooks & program.hook->bit))
        throw Refusal{program.origin(0), fmt::format("\"{}\" is not among the policy's hooks", program.hook->name),
                      fmt::format("add \"{}\" to hooks", program.hook->name)};
    if (policy.actions == 0) throw Refusal{program.origin(0), "the policy's actions are empty, so nothing may run"};
    const Maps& maps = *program.maps;
    for (MapIndex index = 0; index < maps.size(); ++index) check_map(program, index, policy);
    if (const uint64_t bytes = memory_of(maps, cpus); bytes > policy.max_memory) {
        const auto largest =
            std::ranges::max_element(maps, {}, [&](const MapSpec& map) { return memory_of(map, cpus); });
        throw Refusal{
            first_use(program, largest - maps.begin()),
            fmt::format("its maps take {} bytes, and the policy's max_memory is {}", bytes, policy.max_memory),
            fmt::format("give {} fewer entries", largest->name)};
    }
}

void check_conduct(const Surveyed& program, const Policy& policy) {
    const Verified& verified = program.verified;
    for (Pc pc = 0; pc < verified.code().size(); ++pc) {
        if (!verified.facts().at[pc].reached) continue;
        const auto refuse = [&](std::string cause) { throw Refusal{verified.program().origin(pc), std::move(cause)}; };
        const auto require = [&](Action action, std::string_view deed) {
            if (!(policy.actions & action))
                refuse(fmt::format("it {}, and \"{}\" is not among the policy's actions", deed, name_of(action)));
        };
        const Instruction& instruction = verified.code()[pc];
        if (std::holds_alternative<Store>(instruction) && verified.facts().at[pc].place.type == Type::context)
            require(modifies, "writes to the packet's context");
        for (const Touch& touch : program.survey.touches(pc))
            if (touch.writes && touch.pointer.is_in_packet()) require(modifies, "writes to the packet");

        if (policy.hardened && subtracts_pointers(program, pc))
            refuse(
                "it, or its guard, subtracts pointers, which Linux allows only where the policy says harden = false");

        const Helper* helper = helper_called(instruction);
        if (!helper || verified.program().origin(pc).is_added) continue;
        const std::string calls = fmt::format("calls bpf_{}", helper->name);
        if (helper->traits & Helper::steers_packet)
            require(steers, calls);
        else if (helper->traits & (Helper::moves_packet | Helper::changes_packet) &&
                 helper->number != BPF_FUNC_skb_pull_data)
            require(modifies, calls);
        if (!policy.allows(*helper)) refuse(fmt::format("it {}, which is not among the policy's helpers", calls));
        if (helper->number == BPF_FUNC_trace_printk && policy.hardened)
            refuse(fmt::format("it {}, which Linux lends to no program that the policy's harden covers", calls));
    }
}

}  // namespace weir
