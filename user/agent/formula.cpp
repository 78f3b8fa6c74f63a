#include "user/agent/formula.hpp"

namespace weir::agent {
namespace {

/// `measure` is null for the formula's own steps.
bool has_its_operand(const Formula::Step& step, const Formula& formula, const Formula::Measure* measure,
                     const MapTerms* map) {
    using Op = Formula::Step::Op;
    if (step.op == Op::circumstance) return step.operand < circumstance_names.size();
    if (step.op == Op::measure) return !measure && step.operand < formula.measures.size();
    if (step.op != Op::key && step.op != Op::value && step.op != Op::old_value) return true;
    if (!measure || step.operand >= measure->parts.size()) return false;
    const Field& part = measure->parts[step.operand];
    return std::has_single_bit(part.size) && part.size <= sizeof(uint64_t) &&
           uint64_t{part.offset} + part.size <= (step.op == Op::key ? map->key_size : map->value_size);
}

void check_steps(const Formula& formula, const Formula::Measure* measure, const MapTerms* map,
                 const wire::Reader& reader) {
    size_t depth = 0;
    for (const Formula::Step& step : measure ? measure->term : formula.steps) {
        reader.require(has_its_operand(step, formula, measure, map), "an assertion reads what is not there");
        reader.require(takes_two(step.op) ? depth-- >= 2 : ++depth <= max_formula_depth, "an assertion is malformed");
    }
    const bool has_value = !measure || measure->kind != Formula::Measure::Kind::checksum;
    reader.require(depth == size_t{has_value}, "an assertion is malformed");
}

}  // namespace

size_t length_of(const Formula& formula) {
    size_t length = formula.steps.size();
    for (const Formula::Measure& measure : formula.measures) length += steps_for_a_measure + measure.term.size();
    return length;
}

void check_formula(const Formula& formula, const std::vector<MapTerms>& maps, const wire::Reader& reader) {
    reader.require(formula.text.size() <= max_formula_text && length_of(formula) <= max_assertion_steps,
                   "an assertion is too long");
    check_steps(formula, nullptr, nullptr, reader);
    for (const Formula::Measure& measure : formula.measures) {
        reader.require(measure.map < maps.size() && measure.text.size() <= max_formula_text,
                       "an assertion reads what is not there");
        const MapTerms& map = maps[measure.map];
        reader.require(measure.array_size == 0 || map.key_size == sizeof(uint32_t), "an assertion is malformed");
        check_steps(formula, &measure, &map, reader);
    }
}

void check_assertions(const std::vector<Assertion>& all, const std::vector<MapTerms>& maps,
                      const wire::Reader& reader) {
    for (const MapTerms& map : maps)
        reader.require(!map.twin_of || (*map.twin_of < maps.size() && map.role == MapTerms::Role::local &&
                                        map.key_size == maps[*map.twin_of].key_size &&
                                        map.value_size == maps[*map.twin_of].value_size),
                       "a twin's map is unlike its model");
    size_t length = 0;
    for (const Assertion& assertion : all) {
        check_formula(assertion.formula, maps, reader);
        length += length_of(assertion.formula);
    }
    reader.require(all.size() <= max_assertions && length <= max_assertion_steps, "there are too many assertions");
}

}  // namespace weir::agent
