// What can be read off the first proof is. Admission itself then decides the rest, and so confirms the whole.

#include "user/policy/least_policy.hpp"

#include <algorithm>

#include "user/policy/permissions.hpp"
#include "vm/program/helper.hpp"
#include "vm/rewrite/confine.hpp"
#include "vm/verify/refutation.hpp"
#include "vm/verify/verdicts.hpp"

namespace weir {
namespace {

/// By all that its first proof saw at each exit, joined. A closer look may still clear it.
bool may_exceed(const Surveyed& program, Actions allowed) {
    const Verified& verified = program.verified;
    for (Pc pc = 0; pc < verified.graph().functions.front().end; ++pc) {
        if (!std::holds_alternative<Exit>(verified.code()[pc])) continue;
        for (const Value& verdict : program.survey.values(pc, r0))
            if (forbidden_verdict(*verified.program().hook, verdict.number, allowed)) return true;
    }
    return false;
}

class NeedFinder {
public:
    NeedFinder(std::span<const Program> programs, const AdmissionOptions& options)
        : programs_(programs), options_(options), applicants_(programs, options) {}

    std::variant<Policy, Denial> run() {
        grant_maps();
        for (size_t index = 0; index < programs_.size(); ++index) {
            try {
                grant_conduct(applicants_.proof(index));
            } catch (const Refusal& refusal) {
                return Denial{index, refusal};
            }
        }
        if (policy_.actions == 0) policy_.actions = observes;
        return waive_what_must_be();
    }

private:
    /// For now, any map may hold secrets.
    void grant_maps() {
        const Maps& maps = *programs_.front().maps;
        policy_.max_memory = memory_of(maps, options_.cpus);
        for (const MapSpec& map : maps) {
            if (const MapKind* kind = map_kind(map.type); kind && !map.is_global_data)
                policy_.map_kinds->emplace(kind->name);
            policy_.held.insert(map.name);
        }
    }

    void grant_conduct(const Surveyed& program) {
        const Verified& verified = program.verified;
        policy_.hooks |= verified.program().hook->bit;
        for (Pc pc = 0; pc < verified.code().size(); ++pc) {
            const Helper* helper = helper_called(verified.code()[pc]);
            if (helper && verified.facts().at[pc].reached && !verified.program().origin(pc).is_added)
                policy_.helpers->emplace(helper->name);
        }
        for (const Action action : {modifies, steers})
            if (!behaves_without(action, program)) policy_.actions |= action;
        for (const Action action : {drops, steers})
            if (!(policy_.actions & action) && !keeps_verdicts(program, any_action & ~action))
                policy_.actions |= action;
    }

    bool behaves_without(Action action, const Surveyed& program) const try {
        check_conduct(
            program,
            {.actions = static_cast<Actions>(any_action & ~action), .helpers = policy_.helpers, .hardened = false});
        return true;
    } catch (const Refusal&) {
        return false;
    }

    bool keeps_verdicts(const Surveyed& program, Actions actions) const {
        if (!may_exceed(program, actions)) return true;
        Ledger ledger = applicants_.ledger();
        Program confined = confine(program, {actions}, ledger);
        return !has_failing_path(confined, actions) &&
               std::holds_alternative<Verified>(options_.prover(std::move(confined), {.verdicts = actions}));
    }

    std::variant<Policy, Denial> waive_what_must_be() {
        std::variant<Admission, Denial> outcome = Denial{};
        for (const bool hardened : {true, false})
            for (const PacketParts secret : {PacketParts{payload_part}, PacketParts{}}) {
                policy_.hardened = hardened;
                policy_.secret.parts = secret;
                outcome = admit(applicants_, policy_);
                if (const auto* admission = std::get_if<Admission>(&outcome)) return fitted_to(*admission);
            }
        return std::get<Denial>(std::move(outcome));
    }

    Policy fitted_to(const Admission& admission) {
        policy_.max_instructions = admission.max_instructions;
        policy_.held.clear();
        for (MapIndex index = 0; const MapSpec& map : *programs_.front().maps)
            if (admission.map_labels[index++] & secret_label) policy_.held.insert(map.name);
        return policy_;
    }

    std::span<const Program> programs_;
    const AdmissionOptions& options_;
    Applicants applicants_;
    Policy policy_{.helpers = Policy::Names(), .map_kinds = Policy::Names(), .max_instructions = UINT64_MAX};
};

}  // namespace

std::variant<Policy, Denial> least_policy(std::span<const Program> programs, const AdmissionOptions& options) {
    return NeedFinder(programs, options).run();
}

}  // namespace weir
