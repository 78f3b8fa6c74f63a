#include <algorithm>

#include "user/agent/assertions/evaluation.hpp"

namespace weir::agent {
namespace {

/// The kernel goes on changing maps while they are read, so only what is said of single entries can be held to them.
bool needs_still_maps(const Formula& formula) {
    return formula.steps.size() > 1 ||
           std::ranges::any_of(formula.measures, [](const auto& one) { return one.kind != decltype(one.kind)::all; });
}

void read_once(State& state, uint32_t map, const Watch::ReadMap& read) {
    if (state.contains(map)) return;
    if (auto image = read(map)) state[map] = std::move(*image);
}

void take_snapshot(Snapshot& snapshot, const Assertion& assertion, Moment moment, const Scene& scene) {
    const auto evaluation = evaluate(assertion.formula, scene);
    if (!evaluation) return;
    if (snapshot.failures == 0) {
        snapshot = {moment, snapshot.checks, 0, scene.circumstances, {}, evaluation->culprit};
        for (const Field::Number number : evaluation->measures) snapshot.measures.push_back(reading_of(number));
    }
    ++snapshot.checks;
    if (evaluation->value == 0 && assertion.kind != Assertion::Kind::probe) ++snapshot.failures;
}

void check_due(Watch& watch, const Charter& charter, Moment moment, const Watch::ReadMap& read,
               const Circumstances& circumstances) {
    watch.testimony.snapshots.resize(charter.assertions.size());
    const bool is_moving = moment == Moment::checkpoint && circumstances.live != 0;
    State maps;
    for (size_t index = 0; const Assertion& assertion : charter.assertions) {
        Snapshot& snapshot = watch.testimony.snapshots[index++];
        if (!is_due(assertion, moment) || (is_moving && needs_still_maps(assertion.formula))) continue;
        for (const Formula::Measure& measure : assertion.formula.measures)
            if (!measure.on_arrival) read_once(maps, measure.map, read);
        take_snapshot(snapshot, assertion, moment, {charter.maps, maps, watch.on_arrival, circumstances});
    }
}

}  // namespace

bool is_due(const Assertion& assertion, Moment moment) {
    switch (assertion.kind) {
    case Assertion::Kind::precondition:
    case Assertion::Kind::profile: return moment == Moment::arrival;
    case Assertion::Kind::postcondition: return moment == Moment::departure;
    case Assertion::Kind::assertion: return moment != Moment::arrival;
    case Assertion::Kind::probe: return moment != Moment::checkpoint;
    case Assertion::Kind::invariant: break;
    }
    return true;
}

bool Watch::arrive(const Charter& charter, Bytes cargo, const ReadMap& read, const Circumstances& circumstances) {
    testimony.code = digest_of_cargo(cargo);
    for (const Assertion& assertion : charter.assertions)
        for (const Formula::Measure& measure : assertion.formula.measures)
            if (looks_back(measure)) read_once(on_arrival, measure.map, read);
    check_due(*this, charter, Moment::arrival, read, circumstances);
    for (size_t index = 0; index < charter.assertions.size(); ++index)
        if (charter.assertions[index].kind == Assertion::Kind::profile && testimony.snapshots[index].failures != 0)
            return false;
    return true;
}

void Watch::checkpoint(const Charter& charter, const ReadMap& read, const Circumstances& circumstances) {
    check_due(*this, charter, Moment::checkpoint, read, circumstances);
}

void Watch::depart(const Charter& charter, const ReadMap& read, const Circumstances& circumstances) {
    check_due(*this, charter, Moment::departure, read, circumstances);
}

}  // namespace weir::agent
