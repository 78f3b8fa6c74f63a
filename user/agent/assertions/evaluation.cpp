#include "user/agent/assertions/evaluation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weir::agent {
namespace evaluating {
namespace {

using Number = Field::Number;
using Op = Formula::Step::Op;
using Kind = Formula::Measure::Kind;

/// Numbers saturate here, so adding two cannot overflow.
constexpr Number largest = Number{1} << 120;

Number bounded(Number number) { return std::clamp(number, -largest, largest); }

Number product(Number a, Number b) {
    Number result = 0;
    if (__builtin_mul_overflow(a, b, &result)) return (a < 0) == (b < 0) ? largest : -largest;
    return bounded(result);
}

Number combine(Op op, Number a, Number b) {
    switch (op) {
    case Op::add: return bounded(a + b);
    case Op::subtract: return bounded(a - b);
    case Op::multiply: return product(a, b);
    case Op::divide: return b == 0 ? 0 : a / b;
    case Op::remainder: return b == 0 ? a : a % b;
    case Op::bits: return bounded(a & b);
    case Op::equal: return a == b;
    case Op::unequal: return a != b;
    case Op::less: return a < b;
    case Op::at_most: return a <= b;
    case Op::greater: return a > b;
    case Op::at_least: return a >= b;
    case Op::both: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
    }
}

/// `fetch` gives the operands that are neither constants nor circumstances.
template <class Fetch>
Number run(const Formula::Steps& steps, std::span<const uint64_t> circumstances, const Fetch& fetch) {
    std::array<Number, max_formula_depth> stack;  // NOLINT(*-member-init): a step writes each before it is read.
    size_t depth = 0;
    for (const Formula::Step& step : steps) {
        if (takes_two(step.op)) {
            --depth;
            stack[depth - 1] = combine(step.op, stack[depth - 1], stack[depth]);
        } else if (step.op == Op::constant) {
            stack[depth++] = step.operand;
        } else {
            stack[depth++] = step.op == Op::circumstance ? Number{circumstances[step.operand]} : fetch(step);
        }
    }
    return stack[0];
}

bool uses(const Formula::Steps& steps, Op op) { return std::ranges::count(steps, op, &Formula::Step::op) != 0; }

/// Folds entries into a measure.
class Tape {
public:
    Tape(const Formula::Measure& measure, const Circumstances& circumstances, Blob& culprit)
        : measure_(measure), circumstances_(numbers_of(circumstances)), culprit_(culprit) {}

    /// As if the entry came `times` times. `old` is empty if the key is new.
    void add(const ImageEntry& entry, Bytes old, uint64_t times = 1) {
        const Number term = run(measure_.term, circumstances_, [&](const Formula::Step& step) {
            const Bytes from = step.op == Op::key ? entry.key : step.op == Op::value ? entry.value : old;
            return from.empty() ? 0 : measure_.parts[step.operand].read(from);
        });
        switch (measure_.kind) {
        case Kind::min: total_ = std::min(total_.value_or(term), term); break;
        case Kind::max: total_ = std::max(total_.value_or(term), term); break;
        case Kind::count: total_ = total() + (term != 0 ? times : 0); break;
        case Kind::all:
            if (term == 0 && culprit_.empty()) culprit_ = image_of({entry});
            if (term == 0) total_ = 0;
            break;
        default: total_ = bounded(total() + product(term, times));
        }
    }

    Number total() const { return total_.value_or(measure_.kind == Kind::all); }

private:
    const Formula::Measure& measure_;
    decltype(numbers_of({})) circumstances_;
    Blob& culprit_;
    std::optional<Number> total_;
};

const MapImage* image_in(const State& state, uint32_t map) {
    const auto found = state.find(map);
    return found == state.end() ? nullptr : &found->second;
}

}  // namespace
}  // namespace evaluating

bool looks_back(const Formula::Measure& measure) {
    return measure.on_arrival || evaluating::uses(measure.term, Formula::Step::Op::old_value);
}

std::optional<Field::Number> take_measure(const Formula::Measure& measure, const Scene& scene, Blob& culprit) {
    using namespace evaluating;
    const MapImage* before = looks_back(measure) ? image_in(scene.on_arrival, measure.map) : nullptr;
    const MapImage* image = measure.on_arrival ? before : image_in(scene.maps, measure.map);
    if (!image || (looks_back(measure) && !before)) return std::nullopt;
    if (measure.kind == Kind::checksum) return load<uint64_t>(hash("checksum", *image).data());

    const MapTerms& terms = scene.terms[measure.map];
    const std::vector<ImageEntry> entries = entries_in(*image, terms);
    const std::vector<ImageEntry> old = before ? entries_in(*before, terms) : std::vector<ImageEntry>();
    const Blob zeros(measure.array_size != 0 ? terms.entry_size() : 0);
    const auto zeros_at = [&](Bytes key) { return ImageEntry{key, Bytes(zeros).subspan(terms.key_size)}; };

    Tape tape(measure, scene.circumstances, culprit);
    uint64_t seen = entries.size();
    auto was = old.begin();
    const auto pass_old_entry = [&] {  // An array's value has gone back to zeros, but another map's has gone.
        if (measure.array_size != 0) tape.add(zeros_at(was->key), was->value), ++seen;
        ++was;
    };
    for (const ImageEntry& entry : entries) {
        while (was != old.end() && precedes(was->key, entry.key)) pass_old_entry();
        tape.add(entry, was != old.end() && !precedes(entry.key, was->key) ? was++->value : Bytes());
    }
    while (was != old.end()) pass_old_entry();
    // The rest of an array is alike but for the keys, so a term that reads those sees only the values that are set.
    if (seen < measure.array_size && !uses(measure.term, Op::key))
        tape.add(zeros_at(Bytes(zeros).first(terms.key_size)), {}, measure.array_size - seen);
    return tape.total();
}

Field::Number conclude(const Formula& formula, std::span<const Field::Number> measures,
                       const Circumstances& circumstances) {
    return evaluating::run(formula.steps, numbers_of(circumstances),
                           [&](const Formula::Step& step) { return measures[step.operand]; });
}

bool is_waived(const Formula& formula, std::span<const Field::Number> measures, const Circumstances& circumstances) {
    if (formula.steps.back().op != Formula::Step::Op::unless) return false;
    // Without the last step, the stack has the condition at the bottom.
    const Formula sides{.steps = {formula.steps.begin(), formula.steps.end() - 1}};
    return conclude(sides, measures, circumstances) == 0 && conclude(formula, measures, circumstances) != 0;
}

bool reads_bytes(const Formula& formula) {
    const auto in = [](const Formula::Steps& steps) {
        return std::ranges::any_of(steps, [](const Formula::Step& step) {
            return step.op == Formula::Step::Op::circumstance && circumstance_names[step.operand] == "bytes";
        });
    };
    return in(formula.steps) || std::ranges::any_of(formula.measures, in, &Formula::Measure::term);
}

Field::Number number_in(const Reading& reading) {
    return evaluating::bounded(Field::Number{static_cast<int64_t>(reading.high)} << 64 | reading.low);
}

std::optional<Evaluation> evaluate(const Formula& formula, const Scene& scene) {
    if (scene.circumstances.live != 0 && reads_bytes(formula)) return std::nullopt;
    Evaluation evaluation;
    for (const Formula::Measure& measure : formula.measures) {
        const auto number = take_measure(measure, scene, evaluation.culprit);
        if (!number) return std::nullopt;
        evaluation.measures.push_back(*number);
    }
    evaluation.value = conclude(formula, evaluation.measures, scene.circumstances);
    return evaluation;
}

std::string readings_text(const Formula& formula, const Evaluation& evaluation, const Circumstances& circumstances) {
    std::vector<std::string> readings;
    std::set<uint64_t> named;
    const auto name_circumstances = [&](const Formula::Steps& steps) {
        for (const auto& [op, operand] : steps)
            if (op == Formula::Step::Op::circumstance) named.insert(operand);
    };
    name_circumstances(formula.steps);
    for (size_t index = 0; const Formula::Measure& measure : formula.measures) {
        const Field::Number number = evaluation.measures[index++];
        readings.push_back(measure.kind == Formula::Measure::Kind::all
                               ? fmt::format("{} = {}", measure.text, number != 0)
                               : fmt::format("{} = {}", measure.text, number));
        name_circumstances(measure.term);
    }
    for (const uint64_t index : named)
        readings.push_back(fmt::format("visit.{} = {}", circumstance_names[index], numbers_of(circumstances)[index]));
    return fmt::format("{}", fmt::join(readings, ", "));
}

}  // namespace weir::agent
