#include "user/agent/aides.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/policy/setting.hpp"
#include "vm/base/error.hpp"
#include "vm/program/helper.hpp"

namespace weir::agent {
namespace {

bool is_about_packets(const Helper& helper) {
    return std::ranges::count(helper.arguments, Helper::Argument::context) != 0 ||
           helper.traits & (Helper::needs_stack | Helper::steers_packet);
}

/// A look-up changes what an LRU map evicts next, and asking a ring buffer anything is taken for sending.
bool can_change(const Helper& helper, const MapSpec& map) {
    return helper.changes_map() || carries_events(map) || map.type == BPF_MAP_TYPE_LRU_HASH ||
           map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

void note_helper_call(const Surveyed& proof, Pc pc, const Helper& helper, const Policy& policy, JudgedAide& judged) {
    const Program& program = proof.verified.program();
    if (is_about_packets(helper) || helper.number == BPF_FUNC_trace_printk)
        throw Refusal{program.origin(pc), fmt::format("it calls bpf_{}, which is only for packets", helper.name)};
    if (!policy.allows(helper))
        throw Refusal{program.origin(pc),
                      fmt::format("it calls bpf_{}, which is not among the policy's helpers", helper.name)};
    if (helper.arguments[0] != Helper::Argument::map) return;
    for (const Value& map : proof.survey.values(pc, r1))
        if (can_change(helper, (*program.maps)[map.subject]))
            judged.written_at.emplace(map.subject, program.origin(pc));
}

void note_use_of_maps(const Surveyed& proof, const Policy& policy, JudgedAide& judged) {
    using Source = LoadImmediate::Source;
    const Program& program = proof.verified.program();
    for (Pc pc = 0; pc < proof.verified.code().size(); ++pc) {
        if (!proof.survey.is_reached(pc)) continue;
        const Instruction& instruction = proof.verified.code()[pc];
        const auto* load = std::get_if<LoadImmediate>(&instruction);
        if (load && (load->source == Source::map_index || load->source == Source::map_index_value)) {
            const auto map = static_cast<MapIndex>(load->value);
            if (has_members((*program.maps)[map]))
                throw Refusal{program.origin(pc),
                              "only a program that takes packets can use a map of maps or programs"};
            judged.read_at.emplace(map, program.origin(pc));
        }
        for (const Touch& touch : proof.survey.touches(pc))
            if (touch.writes && touch.pointer.type == Type::map_value)
                judged.written_at.emplace(touch.pointer.subject, program.origin(pc));
        if (const Helper* helper = helper_called(instruction)) note_helper_call(proof, pc, *helper, policy, judged);
    }
}

void check_siftable(const Program& program, MapIndex index) {
    const MapSpec& map = program.maps->at(index);
    if (!holds_entries(map) || map.key_size == 0)
        throw Refusal{program.origin(0), fmt::format("the map {} cannot be sifted", map.name),
                      "use a hash, an array or a trie"};
    if (sifted_value_offset(map) + map.value_size > max_direct_bytes)
        throw Refusal{program.origin(0), fmt::format("the entries of {} are too large to sift", map.name)};
}

Phase phase_of(const Duty& duty, std::span<const MapTerms> maps) {
    if (duty.kind != Duty::Kind::sifting) return duty.kind == Duty::Kind::arrival ? Phase::arrival : Phase::departure;
    return maps[duty.map].role == MapTerms::Role::meeting ? Phase::after_meeting : Phase::after_stay;
}

JudgedAide judge_aide(const Cargo& cargo, size_t index, std::span<const MapTerms> maps, const Policy& policy,
                      const Prover& prover) try {
    const Object::Entry& entry = cargo.file.object.programs[index];
    const Duty& duty = cargo.duties[index];
    const Origin start = entry.program.origin(0);
    if (entry.refusal) throw Refusal(*entry.refusal);
    if (entry.program.hook != &xdp_hook)
        throw Refusal{start, "it does not take what a host gives it", "define it with a macro of weir_agent.h"};
    if (duty.kind == Duty::Kind::sifting) check_siftable(entry.program, duty.map);

    const Surveyed proof =
        surveyed(entry.program, {.max_instructions = max_aide_price, .prices_helpers = true}, prover);
    JudgedAide judged{index, {duty, phase_of(duty, maps), proof.verified, proof.verified.facts().max_instructions}};
    note_use_of_maps(proof, policy, judged);
    for (const auto& [map, origin] : judged.read_at) judged.aide.reads.insert(map);
    for (const auto& [map, origin] : judged.written_at) judged.aide.writes.insert(map);
    if (duty.kind == Duty::Kind::sifting) judged.read_at[duty.map] = judged.written_at[duty.map] = start;
    return judged;
} catch (const Refusal& refusal) {
    throw Denial{index, refusal};
}

}  // namespace

std::optional<Duty> duty_of(const Object::Entry& entry) {
    constexpr std::string_view sifting = "weir/sifting/";
    const std::string& section = entry.section;
    if (!section.starts_with("weir/")) return std::nullopt;
    if (section == "weir/arrival") return Duty{Duty::Kind::arrival};
    if (section == "weir/departure") return Duty{Duty::Kind::departure};
    if (!section.starts_with(sifting))
        throw Error(entry.program.name, fmt::format("{} is no section that a host knows", section),
                    suggestion(section, {"weir/arrival", "weir/sifting/MAP", "weir/departure"}));
    const Maps& maps = *entry.program.maps;
    const auto map = std::ranges::find(maps, section.substr(sifting.size()), &MapSpec::name);
    if (map == maps.end()) throw Error(entry.program.name, fmt::format("its section, {}, names no map", section));
    return Duty{Duty::Kind::sifting, static_cast<uint32_t>(map - maps.begin())};
}

void JudgedAide::spread(std::span<Labels> labels, const Policy& policy) const {
    const Maps& maps = *aide.program.program().maps;
    Labels handled = 0;
    for (const auto& [map, origin] : read_at) {
        handled |= labels[map];
        if (labels[map] & secret_label && aide.duty.kind != Duty::Kind::sifting)
            throw Denial{index,
                         {origin, fmt::format("a secret can shape {}, and so where the agent goes", maps[map].name),
                          "use only public maps on arrival and departure"}};
    }
    for (const auto& [map, origin] : written_at) {
        const std::string& name = maps[map].name;
        if (handled & ~labels[map] & secret_label && !policy.released.contains(name) && !policy.held.contains(name))
            throw Denial{index,
                         {origin, fmt::format("what the policy calls secret can shape the map {}", name),
                          "a sifting program that uses a secret map can change only results that may hold secrets"}};
        labels[map] |= handled;
    }
}

std::vector<JudgedAide> judge_aides(const Cargo& cargo, std::span<const MapTerms> maps, const Policy& policy,
                                    const Prover& prover) {
    std::vector<JudgedAide> aides;
    std::set<std::pair<Duty::Kind, uint32_t>> taken;
    for (size_t index = 0; index < cargo.duties.size(); ++index) {
        const auto [kind, map] = cargo.duties[index];
        if (cargo.duties[index].takes_packets()) continue;
        if (!taken.emplace(kind, kind == Duty::Kind::sifting ? map : 0).second)
            throw Denial{index, {cargo.file.object.programs[index].program.origin(0), "another program has its duty"}};
        aides.push_back(judge_aide(cargo, index, maps, policy, prover));
    }
    std::ranges::stable_sort(aides, {}, [](const JudgedAide& judged) { return judged.aide.phase; });
    return aides;
}

}  // namespace weir::agent
