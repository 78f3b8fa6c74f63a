// Each rewrite's result is verified again, and the next works from that proof.

#include "user/policy/admission.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <utility>

#include "user/policy/permissions.hpp"
#include "vm/program/helper.hpp"
#include "vm/rewrite/confine.hpp"
#include "vm/rewrite/meter.hpp"
#include "vm/rewrite/narrow_stores.hpp"

namespace weir {
namespace {

class Admitter {
public:
    Admitter(std::span<const Program> programs, const Policy& policy, const AdmissionOptions& options)
        : programs_(programs.begin(), programs.end()),
          policy_(policy),
          options_(options),
          guarded_(policy.secret.parts | policy.untrusted.parts),
          admission_{.ledger = Ledger(programs.front().maps, policy.allowance, options.has_pool)} {}

    std::variant<Admission, Denial> run() try {
        for_each_program([&] { judge_original(); });
        check_tail_calls();
        for_each_program([&] { confine_original(); });
        follow_flows();
        for_each_program([&] { meter_confined(current_ == 0); });
        if (first_is_a_target()) separate_entry();
        return std::move(admission_);
    } catch (const Refusal& refusal) {
        return Denial{current_, refusal};
    }

private:
    void for_each_program(const auto& step) {
        for (current_ = 0; current_ < programs_.size(); ++current_) step();
        current_ = 0;
    }

    Surveyed prove(Program program, const Constraints& constraints = {}) const {
        return surveyed(std::move(program), constraints, options_.prover);
    }

    void judge_original() {
        check_declarations(programs_[current_], policy_, options_.cpus);
        if (options_.first_rewrite)
            programs_[current_] = options_.first_rewrite(programs_[current_], admission_.ledger);
        check_conduct(originals_.emplace_back(prove(programs_[current_])), policy_);
    }

    void check_tail_calls() {
        std::vector<const Facts*> facts;
        for (const Surveyed& program : originals_) facts.push_back(&program.verified.facts());
        admission_.max_instructions = cost_with_tail_calls(*facts.front(), facts);
        const Origin start = programs_.front().origin(0);
        if (admission_.max_instructions > policy_.max_instructions)
            throw Refusal{start,
                          fmt::format("one packet can cost {} instructions, and the policy's max_instructions is {}",
                                      admission_.max_instructions, policy_.max_instructions)};
        // Each program finds the secrets for itself, and would believe headers that an earlier one had rewritten.
        const auto hands_on_changes = [](const Facts* one) { return one->tail_calls && one->changes_packet; };
        if (guarded_ != 0 && policy_.actions & modifies && std::ranges::any_of(facts, hands_on_changes))
            throw Refusal{start,
                          "it changes a packet and makes a tail call, so the policy's secret parts could be moved",
                          "change the packet only in the last program"};
    }

    void confine_original() {
        const Confinement confinement{policy_.actions, guarded_, policy_.hardened};
        confined_.push_back(prove(confine(originals_[current_], confinement, admission_.ledger), verdicts()));
    }

    Constraints verdicts() const { return {.verdicts = static_cast<Actions>(policy_.actions | observes)}; }

    void follow_flows() {
        using enum FlowRules::MapRule;
        FlowRules rules{policy_.secret.parts, policy_.untrusted.parts};
        Stores stores;
        const auto maps = admission_.ledger.maps();
        for (const MapSpec& map : *maps) {
            const bool is_secret = policy_.secret.maps.contains(map.name);
            const bool may_be = is_secret || policy_.released.contains(map.name) || policy_.held.contains(map.name);
            const bool is_ours = rules.maps.size() >= admission_.ledger.index();
            rules.maps.push_back(is_ours ? counts_stops : may_be ? may_hold_secrets : public_only);
            stores.maps.push_back((is_secret ? secret_label : 0) |
                                  (policy_.untrusted.maps.contains(map.name) ? untrusted_label : 0));
        }
        handled_.resize(programs_.size());
        for (Stores before; std::exchange(before, stores) != stores;)
            for_each_program([&] { handled_[current_] = trace_flows(confined_[current_], rules, stores); });
        for (const Labels labels : handled_) admission_.handles_secrets |= (labels & secret_label) != 0;
        admission_.map_labels = std::move(stores.maps);
    }

    void meter_confined(bool is_entry) { admission_.programs.push_back(fit_for_hardening(metered(is_entry))); }

    Verified fit_for_hardening(Program program) const {
        if (!policy_.hardened) return finished(std::move(program));
        Surveyed plain = prove(with_final_maps(std::move(program)), verdicts());
        try {
            if (auto fitted = without_stores_over_spills(plain)) return finished(*std::move(fitted));
        } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): recent kernels take it as it is.
        }
        return std::move(plain.verified);
    }

    Program metered(bool is_entry) const {
        const Hook& hook = *programs_[current_].hook;
        Metering metering;
        if (is_entry)
            metering.verdict_once_spent =
                policy_.fails_closed && policy_.actions & drops ? hook.drop_verdict : hook.neutral_verdict;
        // What is spent shows in the bill, and decides which packets find an allowance used up.
        const bool can_run_out = policy_.allowance != UINT64_MAX || options_.has_pool;
        if (handled_[current_] & (secret_label | (can_run_out ? untrusted_label : 0)))
            metering.flat_price =
                prove(programs_[current_], {.prices_helpers = true}).verified.facts().max_instructions;
        return meter(confined_[current_], metering, admission_.ledger);
    }

    Program with_final_maps(Program program) const {
        if (!admission_.programs.empty()) program.maps = admission_.programs.front().program().maps;
        return program;
    }

    Verified finished(Program program) const {
        Judgement judgement = options_.prover(with_final_maps(std::move(program)), verdicts());
        if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Refusal(*refusal);
        return std::get<Verified>(std::move(judgement));
    }

    bool first_is_a_target() const {
        const Program& first = programs_.front();
        return std::ranges::any_of(*first.maps, [&](const MapSpec& map) {
            return map.type == BPF_MAP_TYPE_PROG_ARRAY &&
                   std::ranges::count(map.members, first.name, &MapSpec::Member::name) != 0;
        });
    }

    /// Tail calls find a program by its name, so that goes to a copy which does not check the allowance.
    void separate_entry() {
        Program entry = admission_.programs.front().program();
        entry.name += ".entry";
        admission_.programs.front() = finished(std::move(entry));
        meter_confined(false);
    }

    std::vector<Program> programs_;
    const Policy& policy_;
    const AdmissionOptions& options_;
    PacketParts guarded_;
    Admission admission_;
    size_t current_ = 0;
    std::vector<Surveyed> originals_, confined_;
    std::vector<Labels> handled_;
};

}  // namespace

std::variant<Admission, Denial> admit(std::span<const Program> programs, const Policy& policy,
                                      const AdmissionOptions& options) {
    return Admitter(programs, policy, options).run();
}

}  // namespace weir
