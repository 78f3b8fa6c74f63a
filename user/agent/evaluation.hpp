// What the parts that compile, check, run and review a `Formula` share.
#pragma once

#include "user/agent/assertions.hpp"

namespace weir::agent {

constexpr size_t max_assertions = 64;
constexpr size_t max_formula_text = 1024;
constexpr size_t max_formula_depth = 32;
/// For all of an agent's assertions together.
constexpr size_t max_assertion_steps = 1024;
constexpr size_t steps_for_a_measure = 8;

size_t length_of(const Formula& formula);

constexpr bool takes_two(Formula::Step::Op op) { return op >= Formula::Step::Op::add; }

/// In the order of their fields.
constexpr std::array<std::string_view, 12> circumstance_names = {"packets", "skipped", "allowance",   "bytes",
                                                                 "time",    "spent",   "currency",    "stay",
                                                                 "luggage", "live",    "interrupted", "runts"};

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
