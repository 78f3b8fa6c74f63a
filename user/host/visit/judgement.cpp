#include "user/host/visit/judgement.hpp"

#include <fmt/format.h>

#include "user/host/visit/premises.hpp"
#include "vm/program/helper.hpp"

namespace weir::host::visiting {
namespace {

using agent::Objection;

std::optional<Objection> objection_to_map(const agent::MapTerms& map, const Welcome& welcome, bool meets) {
    using enum agent::MapTerms::Role;
    const auto lacking = [&](std::string_view right, std::string_view key) {
        return Objection{fmt::format("the map {} needs {}, which the host does not grant", map.name, right),
                         fmt::format("its operator can grant that with {}", key)};
    };
    if (map.role == cabinet && !welcome.reads_cabinets.contains(map.place) &&
        !welcome.writes_cabinets.contains(map.place))
        return lacking("the cabinet " + map.place, "reads_cabinets or writes_cabinets");
    if (map.role == meeting && meets && !welcome.meets) return lacking("meetings", "meets = true");
    if ((map.role == inbox || map.role == outbox) && !welcome.messages) return lacking("messages", "messages = true");
    return std::nullopt;
}

/// Whether a packet ever came to such a helper would show in the failure, so it is refused before any does.
std::optional<Objection> need_for_network_stack(std::span<const Verified> programs) {
    for (const Verified& program : programs)
        for (Pc pc = 0; pc < program.code().size(); ++pc)
            if (const Helper* helper = helper_called(program.code()[pc]);
                helper && helper->traits & Helper::needs_stack && program.facts().at[pc].reached)
                return Objection{fmt::format("it calls bpf_{}, which a capture cannot answer", helper->name),
                                 "ask for live traffic", program.program().name,
                                 program.program().origin(pc).instruction};
    return std::nullopt;
}

}  // namespace

std::variant<std::optional<size_t>, Objection> judge_terms(const agent::Charter& charter, const agent::Leg& leg,
                                                           const Hook& hook, const Welcome& welcome,
                                                           std::span<const Offer> offers) {
    for (const agent::MapTerms& map : charter.maps)
        if (auto objection = objection_to_map(map, welcome, can_meet(charter, leg))) return *std::move(objection);
    if (is_rendezvous(charter, leg)) return std::nullopt;

    std::vector<std::string_view> with_hook;
    for (size_t index = 0; index < offers.size(); ++index) {
        if (!(offers[index].hooks & hook.bit)) continue;
        if (charter.traffic.empty() || charter.traffic == offers[index].name) return index;
        with_hook.push_back(offers[index].name);
    }
    if (with_hook.empty()) return Objection{fmt::format("the host offers no traffic at the {} hook", hook.name)};
    return Objection{fmt::format("the host offers no traffic called {} at the {} hook", charter.traffic, hook.name),
                     fmt::format("it has {}", fmt::join(with_hook, ", "))};
}

std::variant<agent::Admitted, Objection> judge_cargo(const agent::Cargo& cargo, const agent::Charter& charter,
                                                     const Policy& granted, bool is_live, unsigned cpus,
                                                     Prover prover) {
    auto outcome =
        agent::admit_cargo(cargo, charter.maps, granted, {.cpus = is_live ? cpus : 1, .prover = std::move(prover)});
    if (const auto* denial = std::get_if<Denial>(&outcome)) return agent::objection_to(cargo, *denial);
    auto& admitted = std::get<agent::Admitted>(outcome);
    if (auto objection = is_live ? std::nullopt : need_for_network_stack(admitted.clearance.programs))
        return *std::move(objection);
    return std::move(admitted);
}

}  // namespace weir::host::visiting

namespace weir::host {

std::optional<agent::Objection> predict_refusal(const agent::Bundle& bundle, const Welcome& welcome,
                                                std::span<const Offer> offers, unsigned cpus, const agent::Leg& leg) {
    const agent::Charter& charter = bundle.charter.body;
    const agent::Cargo cargo = agent::read_code(bundle.cargo, charter);
    const auto terms = visiting::judge_terms(charter, leg, visiting::hook_of(cargo), welcome, offers);
    if (const auto* objection = std::get_if<agent::Objection>(&terms)) return *objection;
    const std::optional<size_t> offer = std::get<0>(terms);
    const auto outcome =
        visiting::judge_cargo(cargo, charter, agent::grant(welcome.policy, charter.permits, welcome.name),
                              offer && offers[*offer].is_live, cpus, verify);
    const auto* objection = std::get_if<agent::Objection>(&outcome);
    return objection ? std::optional(*objection) : std::nullopt;
}

}  // namespace weir::host
