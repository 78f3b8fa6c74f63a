// What the parts that run and review a `Formula` share.
#pragma once

#include "user/agent/assertions/assertions.hpp"

namespace weir::agent {

inline auto numbers_of(const Circumstances& circumstances) {
    return std::apply([](auto... each) { return std::array{each...}; }, circumstances.fields());
}

/// Nothing, if its map is unknown. If it is an `all` that fails and `culprit` is empty, that gets the entry.
std::optional<Field::Number> take_measure(const Formula::Measure& measure, const Scene& scene, Blob& culprit);
/// The formula's value, given those of its measures.
Field::Number conclude(const Formula& formula, std::span<const Field::Number> measures,
                       const Circumstances& circumstances);
/// Whether it ends in an `unless`, and holds only by that.
bool is_waived(const Formula& formula, std::span<const Field::Number> measures, const Circumstances& circumstances);
/// The kernel does not count those.
bool reads_bytes(const Formula& formula);
/// Whether it reads its map as that was on arrival, for some values or for all.
bool looks_back(const Formula::Measure& measure);
bool is_due(const Assertion& assertion, Moment moment);

inline Reading reading_of(Field::Number number) {
    return {static_cast<uint64_t>(number), static_cast<uint64_t>(number >> 64)};
}
Field::Number number_in(const Reading& reading);

}  // namespace weir::agent
