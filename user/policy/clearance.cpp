#include "user/policy/clearance.hpp"

namespace weir {
namespace {

using Outcome = std::variant<Clearance, Denial>;

Outcome only_verified(std::vector<Program> programs, const Prover& prover) {
    Clearance clearance;
    for (Program& program : programs) {
        Judgement judgement = prover(std::move(program), {});
        if (auto* refusal = std::get_if<Refusal>(&judgement))
            return Denial{clearance.programs.size(), std::move(*refusal)};
        clearance.programs.push_back(std::get<Verified>(std::move(judgement)));
    }
    std::vector<const Facts*> facts;
    for (const Verified& program : clearance.programs) facts.push_back(&program.facts());
    clearance.max_instructions = cost_with_tail_calls(*facts.front(), facts);
    return clearance;
}

Outcome admitted(std::span<const Program> programs, const Policy& policy, const AdmissionOptions& options) {
    auto outcome = admit(programs, policy, options);
    if (auto* denial = std::get_if<Denial>(&outcome)) return std::move(*denial);
    auto& admission = std::get<Admission>(outcome);
    const Program& first = programs.front();
    Oversight oversight{
        .ledger = std::move(admission.ledger),
        .secrecy = secrecy_of(policy, *first.maps, admission.map_labels),
        .has_policy = true,
        .hardened = policy.hardened,
        .needs_ethernet = first.hook->starts_at_link_header && (policy.secret.parts | policy.untrusted.parts) != 0};
    return Clearance{std::move(admission.programs), std::move(oversight), std::move(admission.map_labels),
                     admission.max_instructions};
}

}  // namespace

Outcome clear(const ChosenPrograms& entries, const Conditions& conditions) {
    std::vector<Program> programs;
    for (const Object::Entry* entry : entries) {
        if (entry->refusal) return Denial{programs.size(), *entry->refusal};
        programs.push_back(entry->program);
    }
    if (conditions.policy) return admitted(programs, *conditions.policy, conditions.options);
    return only_verified(std::move(programs), conditions.options.prover);
}

std::variant<Clearance, std::string> clear(const ProgramFile& file, const ChosenPrograms& entries,
                                           const Conditions& conditions) {
    Outcome outcome = clear(entries, conditions);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        return file.explain(entries[denial->program]->program, denial->refusal);
    return std::get<Clearance>(std::move(outcome));
}

}  // namespace weir
