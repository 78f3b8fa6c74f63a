#include <fmt/format.h>

#include <algorithm>

#include "user/agent/assertions/evaluation.hpp"
#include "user/agent/assertions/tally.hpp"
#include "user/object/assertion_records.hpp"
#include "user/object/values.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

class AssertionReview {
public:
    using Outcome = Ruling::Outcome;

    AssertionReview(const Charter& charter, const Cargo& cargo, const Findings& findings)
        : charter_(charter), object_(cargo.file.object), findings_(findings) {
        if (!charter.assertions.empty()) gather_results(cargo);
    }

    std::vector<Ruling> run() {
        for (size_t index = 0; index < charter_.assertions.size(); ++index) review(index);
        for (uint32_t map = 0; map < charter_.maps.size(); ++map)
            if (holds_assertions(charter_.maps[map].name) && !charter_.maps[map].twin_of) review_records(map);
        return std::move(rulings_);
    }

private:
    /// Leaves out those that a program may have changed after the last check.
    void gather_results(const Cargo& cargo) {
        std::set<MapIndex> sifted, changed;
        for (size_t index = 0; const Duty& duty : cargo.duties) {
            const Program& program = object_.programs[index++].program;
            if (duty.kind == Duty::Kind::sifting)
                (is_array((*object_.maps)[duty.map]) ? changed : sifted).insert(duty.map);
            if (duty.kind >= Duty::Kind::sifting) changed.merge(habits_of(program).changed);
        }
        for (uint32_t map = 0; map < charter_.maps.size(); ++map) {
            if (!is_owed(map) || changed.contains(map)) continue;
            const auto found = findings_.results.find(map);
            (sifted.contains(map) ? sifted_ : results_)[map] =
                found != findings_.results.end() ? found->second : MapImage();
        }
    }

    bool is_withheld(uint32_t map) const {
        return std::ranges::count(findings_.withheld, charter_.maps[map].name) != 0;
    }
    bool is_owed(uint32_t map) const {
        return charter_.maps[map].role == MapTerms::Role::result && has_arrived() && !is_withheld(map) &&
               std::ranges::count(findings_.left_behind, charter_.maps[map].name) == 0;
    }
    /// An agent that cannot pay for its first packet may get no further.
    bool is_penniless() const { return findings_.ending == Findings::Ending::spent && findings_.packets == 0; }
    bool has_arrived() const {
        return findings_.ending != Findings::Ending::failed &&
               (!is_penniless() || findings_.testimony.code != Digest());
    }
    bool has_stayed() const {
        return has_arrived() && findings_.ending != Findings::Ending::moved_on && !is_penniless();
    }

    void review(size_t index) {
        const Assertion& assertion = charter_.assertions[index];
        const auto& snapshots = findings_.testimony.snapshots;
        Ruling& ruling =
            rulings_.emplace_back(Ruling{assertion.kind, Outcome::held, fmt::format("manifest:{}", assertion.line),
                                         printable(assertion.formula.text)});
        try {
            std::tie(ruling.outcome, ruling.detail) =
                rule(assertion, index < snapshots.size() ? snapshots[index] : Snapshot());
        } catch (const Error& error) {
            std::tie(ruling.outcome, ruling.detail) = std::pair(Outcome::belied, error.what());
        }
        ruling.detail = printable(ruling.detail);
    }

    std::pair<Outcome, std::string> rule(const Assertion& assertion, const Snapshot& snapshot) const {
        const Formula& formula = assertion.formula;
        const bool is_last_due = has_stayed() && is_due(assertion, Moment::departure);
        if (snapshot.checks == 0) return unchecked(assertion, is_last_due);
        if (findings_.testimony.code != charter_.cargo) return {Outcome::belied, "the host ran other code"};
        if (snapshot.measures.size() != formula.measures.size()) return {Outcome::belied, "its snapshot is malformed"};
        if (snapshot.failures == 0 && is_last_due && snapshot.moment != Moment::departure)
            return {Outcome::omitted, "it was not checked on departure"};

        Evaluation seen{.culprit = snapshot.culprit};
        for (const Reading& reading : snapshot.measures) seen.measures.push_back(number_in(reading));
        if (snapshot.moment == Moment::departure)
            if (auto lie = lie_in(formula, snapshot.circumstances, seen.measures)) return {Outcome::belied, *lie};
        seen.value = conclude(formula, seen.measures, snapshot.circumstances);
        if (assertion.kind == Assertion::Kind::probe)
            return {Outcome::held, fmt::format("{}, after {} packets and {} ms, in code {}", seen.value,
                                               snapshot.circumstances.packets, snapshot.circumstances.milliseconds,
                                               short_hex(findings_.testimony.code))};
        const std::string readings = readings_text(formula, seen, snapshot.circumstances);
        if (snapshot.failures == 0 && is_waived(formula, seen.measures, snapshot.circumstances))
            return {Outcome::unknown, "waived, with " + readings};
        if (seen.value != 0 && snapshot.failures == 0) return {Outcome::held, readings};
        constexpr std::string_view moments[] = {"on arrival", "at a checkpoint", "on departure"};
        return {Outcome::failed, fmt::format("{}: {}{}", moments[static_cast<size_t>(snapshot.moment)], readings,
                                             culprit_text(formula, seen))};
    }

    std::pair<Outcome, std::string> unchecked(const Assertion& assertion, bool is_last_due) const {
        // A policy may withhold a map that is no result, and the findings list only those.
        const auto may_be_withheld = [&](const Formula::Measure& measure) {
            return charter_.maps[measure.map].role == MapTerms::Role::result ? is_withheld(measure.map)
                                                                             : handles_secrets();
        };
        if (std::ranges::any_of(assertion.formula.measures, may_be_withheld))
            return {Outcome::unknown, "the host's policy withholds what it reads"};
        if (findings_.is_live && reads_bytes(assertion.formula))
            return {Outcome::unknown, "the kernel does not count visit.bytes"};
        if (!has_arrived() || (!is_last_due && !is_due(assertion, Moment::arrival)))
            return {Outcome::unknown, "the agent did not stay"};
        return {Outcome::omitted, "the host has no snapshot of it"};
    }

    bool handles_secrets() const {
        return !findings_.withheld.empty() || !charter_.permits.held.empty() || !charter_.permits.released.empty();
    }

    /// Holds a snapshot from departure to the rest of the findings.
    std::optional<std::string> lie_in(const Formula& formula, const Circumstances& said,
                                      std::span<const Field::Number> measures) const {
        if (said.packets != findings_.packets || said.skipped != findings_.skipped)
            return fmt::format("it was checked after {} packets, but the host reports {}", said.packets,
                               findings_.packets);
        if (said.live != uint64_t{findings_.is_live}) return "the host says both that it was live and that it was not";
        if (said.runts > (said.live != 0 ? 0 : said.packets))
            return "the host says that packets were too short to be any";
        const State unknown;
        for (size_t index = 0; const Formula::Measure& measure : formula.measures) {
            Blob culprit;
            auto own = take_measure(measure, {charter_.maps, results_, unknown, said}, culprit);
            // What is true of all entries is true of those that sifting kept.
            if (measure.kind == Formula::Measure::Kind::all &&
                take_measure(measure, {charter_.maps, sifted_, unknown, said}, culprit) == 0)
                own = 0;
            if (own && *own != measures[index])
                return fmt::format("the host says that {} was {}, but its results give {}", measure.text,
                                   measures[index], *own);
            ++index;
        }
        return std::nullopt;
    }

    std::string culprit_text(const Formula& formula, const Evaluation& seen) const {
        for (size_t index = 0; const Formula::Measure& measure : formula.measures) {
            if (seen.measures[index++] != 0 || measure.kind != Formula::Measure::Kind::all) continue;
            const MapSpec& map = (*object_.maps)[measure.map];
            if (seen.culprit.size() != charter_.maps[measure.map].entry_size()) break;
            const Bytes entry = seen.culprit;
            return fmt::format(", as {} has {}",
                               key_format(object_.types.get(), map).to_text(entry.first(map.key_size)),
                               value_format(object_.types.get(), map).to_text(entry.subspan(map.key_size)));
        }
        return {};
    }

    void review_records(uint32_t map) {
        const MapSpec& spec = (*object_.maps)[map];
        const auto found = findings_.results.find(map);
        const bool is_here =
            found != findings_.results.end() && found->second.size() == charter_.maps[map].entry_size();
        const Bytes value = is_here ? Bytes(found->second).subspan(spec.key_size) : Bytes(spec.data);
        for (const AssertionRecord& record : assertion_records(spec.data, value)) {
            Ruling ruling{static_cast<Assertion::Kind>(record.kind), Outcome::held, record.place(), record.condition,
                          record.outcome()};
            if (!is_here) {
                ruling.outcome = is_owed(map) ? Outcome::omitted : Outcome::unknown;
                ruling.detail = is_owed(map) ? "the host did not send its record" : "its record stays at the host";
            } else if (findings_.testimony.code != charter_.cargo) {
                ruling.outcome = Outcome::belied;
                ruling.detail = "the host ran other code";
            } else if (record.is_probe()) {
                ruling.detail += ", in code " + short_hex(charter_.cargo);
            } else if (record.count != 0) {
                ruling.outcome = Outcome::failed;
            }
            rulings_.push_back(std::move(ruling));
        }
    }

    const Charter& charter_;
    const Object& object_;
    const Findings& findings_;
    State results_, sifted_;
    std::vector<Ruling> rulings_;
};

}  // namespace

std::string_view name_of(Assertion::Kind kind) { return assertion_kinds.at(static_cast<size_t>(kind)); }

std::string_view name_of(Ruling::Outcome outcome) {
    constexpr std::array names = {"held", "unknown", "failed", "omitted", "belied"};
    return names.at(static_cast<size_t>(outcome));
}

std::vector<Ruling> review_assertions(const Charter& charter, const Cargo& cargo, const Findings& findings) {
    return AssertionReview(charter, cargo, findings).run();
}

bool is_for_assertions(const MapTerms& map) {
    return holds_assertions(map.name) || map.twin_of || map.name == tally::map_name;
}

}  // namespace weir::agent
