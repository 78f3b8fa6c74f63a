// Each rewrite's result is verified again, and the next works from that proof.

#include "user/policy/admission.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <utility>

#include "user/policy/permissions.hpp"
#include "vm/rewrite/confine.hpp"
#include "vm/rewrite/hardening.hpp"
#include "vm/rewrite/meter.hpp"

namespace weir {
namespace {

class Admitter {
public:
    Admitter(Applicants& applicants, const Policy& policy)
        : applicants_(applicants),
          programs_(applicants.programs()),
          options_(applicants.options()),
          policy_(policy),
          guarded_(policy.secret.parts | policy.untrusted.parts),
          admission_{.ledger = applicants.ledger()} {}

    std::variant<Admission, Denial> run() try {
        for_each_program([&] {
            check_declarations(programs_[current_], policy_, options_.cpus);
            check_conduct(applicants_.proof(current_), policy_);
        });
        check_tail_calls();
        confine_all();
        follow_flows();

        // Tail calls find a program by its name, so that goes to a copy which does not check the allowance.
        const bool needs_copy = first_is_a_target();
        for_each_program([&] { finish(current_ == 0, current_ == 0 && needs_copy ? ".entry" : ""); });
        if (needs_copy) finish(false);
        return std::move(admission_);
    } catch (const Refusal& refusal) {
        return Denial{current_, refusal};
    }

private:
    void for_each_program(const auto& step) {
        for (current_ = 0; current_ < programs_.size(); ++current_) step();
        current_ = 0;
    }

    void check_tail_calls() {
        std::vector<const Facts*> facts;
        for_each_program([&] { facts.push_back(&applicants_.proof(current_).verified.facts()); });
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

    void confine_all() {
        Ledger& ledger = admission_.ledger = applicants_.ledger();
        ledger.set_allowance(policy_.allowance);
        const Confinement confinement{policy_.actions, guarded_, policy_.hardened};
        for_each_program([&] {
            Program confined = confine(applicants_.proof(current_), confinement, ledger);
            confined_.push_back(surveyed(std::move(confined), verdicts(), options_.prover));
        });
        maps_ = ledger.maps();
    }

    Constraints verdicts() const { return {.verdicts = static_cast<Actions>(policy_.actions | observes)}; }

    void follow_flows() {
        using enum FlowRules::MapRule;
        FlowRules rules{policy_.secret.parts, policy_.untrusted.parts};
        Stores stores;
        for (const MapSpec& map : *maps_) {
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

    /// Adds the meter and what a hardening kernel wants, in one edit that takes one proof.
    void finish(bool is_entry, std::string_view suffix = {}) {
        const Metering metering = metering_for(is_entry);
        const auto add_finished = [&](bool avoids_spills) {
            Editor editor(Original::of(confined_[current_]));
            add_meter(editor, metering, admission_.ledger);
            if (policy_.hardened) clear_buffers(editor);
            if (avoids_spills) avoid_stores_over_spills(editor);
            Program program = editor.finish(maps_);
            program.name += suffix;
            admission_.programs.push_back(verified_from(options_.prover(std::move(program), verdicts())));
        };
        try {
            if (policy_.hardened) return add_finished(true);
        } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): recent kernels take it without that.
        }
        add_finished(false);
    }

    Metering metering_for(bool is_entry) {
        const Program& original = applicants_.proof(current_).verified.program();
        const Hook& hook = *original.hook;
        Metering metering;
        if (is_entry)
            metering.verdict_once_spent =
                policy_.fails_closed && policy_.actions & drops ? hook.drop_verdict : hook.neutral_verdict;
        // What is spent shows in the bill, and decides which packets find an allowance used up.
        const bool can_run_out = policy_.allowance != UINT64_MAX || options_.has_pool;
        if (handled_[current_] & (secret_label | (can_run_out ? untrusted_label : 0)))
            metering.flat_price =
                verified_from(options_.prover(original, {.prices_helpers = true})).facts().max_instructions;
        return metering;
    }

    bool first_is_a_target() const {
        const Program& first = programs_.front();
        return std::ranges::any_of(*first.maps, [&](const MapSpec& map) {
            return map.type == BPF_MAP_TYPE_PROG_ARRAY &&
                   std::ranges::count(map.members, first.name, &MapSpec::Member::name) != 0;
        });
    }

    Applicants& applicants_;
    std::span<const Program> programs_;
    const AdmissionOptions& options_;
    const Policy& policy_;
    PacketParts guarded_;
    Admission admission_;
    size_t current_ = 0;
    std::vector<Surveyed> confined_;
    std::shared_ptr<const Maps> maps_;  ///< With a counter for each stop of all of those.
    std::vector<Labels> handled_;
};

}  // namespace

std::variant<Admission, Denial> admit(Applicants& applicants, const Policy& policy) {
    return Admitter(applicants, policy).run();
}

std::variant<Admission, Denial> admit(std::span<const Program> programs, const Policy& policy,
                                      const AdmissionOptions& options) {
    Applicants applicants(programs, options);
    return admit(applicants, policy);
}

}  // namespace weir
