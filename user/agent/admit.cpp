// A visit's programs run one phase after another, so labels need only be followed forwards: from the maps that
// strangers fill, through the arrival program and the stay, to sifting and departure.

#include "user/agent/admit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/aides.hpp"
#include "vm/program/helper.hpp"

namespace weir::agent {
namespace {

/// Others than the owner get to see these.
bool is_exchanged(const MapTerms& map) {
    return map.role != MapTerms::Role::result && map.role != MapTerms::Role::local;
}

/// Other owners, who may have no right to drop packets here, fill cabinets and meetings. What is carried or sent is the
/// owner's own work, but on packets that no guard of this host's has looked at.
bool is_from_strangers(const MapTerms& map, const Policy& policy) {
    using enum MapTerms::Role;
    return map.role == cabinet || map.role == meeting ||
           ((map.role == carried || map.role == inbox) && policy.untrusted.parts != 0);
}

class CargoAdmitter {
public:
    CargoAdmitter(const Cargo& cargo, std::span<const MapTerms> terms, Policy policy)
        : cargo_(cargo), specs_(cargo.maps()), terms_(terms), policy_(std::move(policy)) {
        for (size_t index = 0; index < cargo.duties.size(); ++index)
            if (cargo.duties[index].takes_packets()) entries_.push_back(&entry(index));
    }

    /// These throw a `Denial`.
    Admitted admit(const AdmissionOptions& options) {
        check_roles();
        const std::vector<JudgedAide> aides = judge_aides(cargo_, terms_, policy_, options.prover);
        distrust_strangers(aides);
        keep_secrets_from_exchanged_maps();
        // Some allowance is always set, and TOML, in which an attachment's policy is stored, has no larger number.
        policy_.allowance = std::min<uint64_t>(policy_.allowance, INT64_MAX);

        auto outcome = clear(cargo_.file, entries_, {policy_, false, options});
        if (const auto* denial = std::get_if<Denial>(&outcome)) throw in_cargo(*denial);
        Admitted admitted{std::get<Clearance>(std::move(outcome))};
        Oversight& oversight = admitted.clearance.oversight;
        for (const JudgedAide& judged : aides) {
            if (judged.aide.phase != Phase::arrival) judged.spread(oversight.map_labels, policy_);
            admitted.aides.push_back(judged.aide);
        }
        oversight.secrecy = secrecy_of(policy_, specs_, oversight.map_labels);
        return admitted;
    }

    /// What the programs that take packets need, with the aides' helpers and the maps that those make secret.
    Policy needs(const AdmissionOptions& options) const {
        auto outcome = least_policy(entries_, {std::nullopt, false, options});
        if (const auto* denial = std::get_if<Denial>(&outcome)) throw in_cargo(*denial);
        Policy policy = std::get<Policy>(std::move(outcome));
        Policy lenient;
        std::vector<Labels> labels;
        for (const MapTerms& map : terms_) {
            lenient.held.insert(map.name);
            labels.push_back(policy.held.contains(map.name) ? secret_label : 0);
        }
        for (const JudgedAide& judged : judge_aides(cargo_, terms_, {}, options.prover)) {
            for (const Instruction& instruction : judged.aide.program.code())
                if (const Helper* helper = helper_called(instruction)) policy.helpers->emplace(helper->name);
            if (judged.aide.phase != Phase::arrival) judged.spread(labels, lenient);
        }
        for (MapIndex index = 0; index < terms_.size(); ++index)
            if (labels[index] & secret_label) policy.held.insert(terms_[index].name);
        return policy;
    }

private:
    const Object::Entry& entry(size_t index) const { return cargo_.file.object.programs[index]; }

    [[noreturn]] void refuse(const MapTerms& map, std::string_view cause, std::string remedy) const {
        throw Denial{0, {entry(0).program.origin(0), fmt::format("the map {} {}", map.name, cause), std::move(remedy)}};
    }

    /// The proofs take a frozen map's contents as known, so nothing that arrives may ever be put in one.
    void check_roles() const {
        using enum MapTerms::Role;
        for (MapIndex index = 0; const MapTerms& map : terms_) {
            const MapSpec& spec = specs_[index++];
            if (!is_exchanged(map)) continue;
            if (!holds_entries(spec))
                refuse(map, "holds constants, events or other maps, so it cannot travel or be shared", "make it local");
            if (spec.key_size == 0 && map.role != carried && map.role != cabinet)
                refuse(map, "has no keys by which to share its entries", "use a hash or an array");
            if (policy_.secret.maps.contains(map.name))
                refuse(map, "is secret under the policy, so it cannot travel or be shared", "make it a result");
        }
    }

    void distrust_strangers(std::span<const JudgedAide> aides) {
        std::vector<Labels> labels;
        for (const MapTerms& map : terms_) {
            const bool is_untrusted = is_from_strangers(map, policy_) || policy_.untrusted.maps.contains(map.name);
            labels.push_back((is_untrusted ? untrusted_label : 0) |
                             (policy_.secret.maps.contains(map.name) ? secret_label : 0));
        }
        if (!aides.empty() && aides.front().aide.phase == Phase::arrival) aides.front().spread(labels, policy_);
        for (MapIndex index = 0; index < terms_.size(); ++index)
            if ((labels[index] | labels[terms_[index].twin_of.value_or(index)]) & untrusted_label)
                policy_.untrusted.maps.insert(terms_[index].name);
    }

    void keep_secrets_from_exchanged_maps() {
        for (const MapTerms& map : terms_) {
            if (!is_exchanged(map)) continue;
            policy_.released.erase(map.name);
            policy_.held.erase(map.name);
        }
    }

    /// With the program's place in the cargo, and without the advice to release a map that never can be.
    Denial in_cargo(Denial denial) const {
        denial.program = entries_[denial.program] - &entry(0);
        for (const MapTerms& map : terms_)
            if (is_exchanged(map) && denial.refusal.cause.ends_with("secret can shape the map " + map.name))
                denial.refusal.remedy = "only a result can hold secrets, since other hosts or owners see the rest";
        return denial;
    }

    const Cargo& cargo_;
    const Maps& specs_;
    std::span<const MapTerms> terms_;
    Policy policy_;
    ChosenPrograms entries_;  ///< Those that take packets.
};

}  // namespace

std::variant<Admitted, Denial> admit_cargo(const Cargo& cargo, std::span<const MapTerms> maps, const Policy& policy,
                                           const AdmissionOptions& options) try {
    return CargoAdmitter(cargo, maps, policy).admit(options);
} catch (const Denial& denial) {
    return denial;
}

std::variant<Policy, Denial> least_permits(const Cargo& cargo, std::span<const MapTerms> maps,
                                           const AdmissionOptions& options) try {
    return CargoAdmitter(cargo, maps, {}).needs(options);
} catch (const Denial& denial) {
    return denial;
}

std::vector<Verified> packet_programs(const Cargo& cargo, const Constraints& constraints) {
    std::vector<Verified> programs;
    for (size_t index = 0; index < cargo.duties.size(); ++index) {
        if (!cargo.duties[index].takes_packets()) continue;
        Judgement judgement = judge(cargo.file.object.programs[index], constraints);
        if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Denial{index, *refusal};
        programs.push_back(std::get<Verified>(std::move(judgement)));
    }
    return programs;
}

Objection objection_to(const Cargo& cargo, const Denial& denial) {
    const Refusal& refusal = denial.refusal;
    return {refusal.cause, refusal.remedy, cargo.file.object.programs[denial.program].program.name,
            refusal.origin.instruction};
}

}  // namespace weir::agent
