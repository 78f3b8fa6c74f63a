// The language of docs/assertions.md, by recursive descent.
#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/assertions/formula_names.hpp"
#include "user/agent/assertions/tally.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {
namespace compiling {
namespace {

using Op = Formula::Step::Op;
using Steps = Formula::Steps;
using Measure = Formula::Measure;
using Signs = std::initializer_list<std::pair<std::string_view, Op>>;

Steps constant(uint64_t number) { return {{Op::constant, number}}; }

Steps applied(Steps left, Op op, const Steps& right) {
    left.insert(left.end(), right.begin(), right.end());
    left.push_back({op});
    return left;
}

Steps negated(Steps steps) { return applied(std::move(steps), Op::equal, constant(0)); }

class Compiler {
public:
    Compiler(std::string_view text, std::string_view place, const Object& object, const std::vector<MapTerms>& maps)
        : tokens_(text, place), names_(object, maps, tokens_), formula_{std::string(text)} {}

    Formula run() {
        formula_.steps = condition();
        tokens_.expect("");
        limit(formula_.steps);
        if (length_of(formula_) > max_assertion_steps) fail_for_size();
        return std::move(formula_);
    }

private:
    Steps condition() {
        if (++nesting_ > max_formula_depth) fail_for_size();
        Steps steps = chain({{"unless", Op::unless}}, &Compiler::disjunction);
        --nesting_;
        return steps;
    }
    Steps disjunction() { return chain({{"or", Op::either}}, &Compiler::conjunction); }
    Steps conjunction() { return chain({{"and", Op::both}}, &Compiler::negation); }
    Steps negation() { return tokens_.take("not") ? negated(comparison()) : comparison(); }
    Steps sum() { return chain({{"+", Op::add}, {"-", Op::subtract}}, &Compiler::product); }
    Steps product() {
        return chain({{"*", Op::multiply}, {"/", Op::divide}, {"%", Op::remainder}, {"&", Op::bits}},
                     &Compiler::signed_operand);
    }
    Steps signed_operand() { return tokens_.take("-") ? applied(constant(0), Op::subtract, operand()) : operand(); }

    /// As in mathematics, `a < b < c` says both.
    Steps comparison() {
        const Signs signs = {{"==", Op::equal},   {"!=", Op::unequal}, {"<", Op::less},
                             {"<=", Op::at_most}, {">", Op::greater},  {">=", Op::at_least}};
        Steps whole;
        Steps left = sum();
        while (const auto op = take_sign(signs)) {
            const Steps right = sum();
            Steps one = applied(std::exchange(left, right), *op, right);
            whole = whole.empty() ? std::move(one) : applied(std::move(whole), Op::both, one);
            limit(whole);
        }
        return whole.empty() ? left : whole;
    }

    Steps chain(Signs signs, Steps (Compiler::*side)()) {
        Steps steps = (this->*side)();
        while (const auto op = take_sign(signs)) steps = applied(std::move(steps), *op, (this->*side)());
        return steps;
    }

    std::optional<Op> take_sign(Signs signs) {
        for (const auto& [sign, op] : signs)
            if (tokens_.take(sign)) return op;
        return std::nullopt;
    }

    Steps operand() {
        if (tokens_.at_number()) return constant(tokens_.take_number());
        if (tokens_.take("(")) return closed(condition());
        if (!tokens_.at_name()) tokens_.fail_expecting("a number or a name");
        const std::string_view name = tokens_.take();
        if (tokens_.take("(")) return call(name);
        if (name == "visit.runs")
            return applied(applied(of_visit("packets"), Op::subtract, of_visit("skipped")), Op::subtract,
                           of_visit("runts"));
        if (name.starts_with("visit.")) return of_visit(name.substr(name.find('.') + 1));
        return measure_ && !names_.is_constant(name, map_) ? part(name) : variable(name);
    }

    Steps of_visit(std::string_view name) const { return {{Op::circumstance, names_.circumstance(name)}}; }

    Steps closed(Steps steps) {
        tokens_.expect(")");
        return steps;
    }

    Steps call(std::string_view name) {
        if (name == "old") return with(is_old_);
        if (measure_) tokens_.fail(fmt::format("{}() is inside another function of a map", name), "move it outside");
        if (name == "twin") return with(is_twin_);
        if (name == "count") return over_entries(name, Measure::Kind::count);
        if (name == "sum") return over_entries(name, Measure::Kind::sum);
        if (name == "min") return over_entries(name, Measure::Kind::min);
        if (name == "max") return over_entries(name, Measure::Kind::max);
        if (name == "all") return over_entries(name, Measure::Kind::all);
        if (name == "any") return applied(over_entries(name, Measure::Kind::count), Op::greater, constant(0));
        if (name == "checksum") return checksum(name);
        if (name == "full") return fullness();
        if (name == "runs") return counter(name, tally::runs);
        if (name == "overlaps") return counter(name, tally::overlaps);
        if (name == "counted") return counted(name);
        if (name == "misplaced") return misplaced(name);
        if (name == "stored") return counter(name, tally::stored(seen(whole_map())));
        if (name == "refused") return counter(name, tally::refused(seen(whole_map())));
        tokens_.fail(fmt::format("there is no function {}", name),
                     suggestion(name, {"count", "sum", "min", "max", "all", "any", "checksum", "full", "old", "twin",
                                       "runs", "overlaps", "counted", "misplaced", "stored", "refused"}));
    }

    Steps with(bool& flag) {
        const bool before = std::exchange(flag, true);
        Steps steps = closed(condition());
        flag = before;
        if (is_old_ ? is_twin_ || &flag == &is_twin_ : is_twin_ && &flag == &is_old_)
            tokens_.fail("a twin has no past", "take old() of the map itself");
        return steps;
    }

    /// `sum(flows.bytes)`, `sum(flows: bytes - packets)` or `count(flows)`.
    Steps over_entries(std::string_view name, Measure::Kind kind) {
        if (!tokens_.at_name()) tokens_.fail_expecting("a map");
        const auto [map, path] = names_.map(tokens_.take());
        Measure measure = measure_of(map, kind);
        measure_ = &measure;
        if (path.empty() && tokens_.take(":"))
            measure.term = condition();
        else
            measure.term = path.empty() && kind == Measure::Kind::count ? constant(1) : part(path);
        measure_ = nullptr;
        tokens_.expect(")");
        return add(std::move(measure), tokens_.since(name));
    }

    Steps part(std::string_view path) {
        const auto [field, is_in_key] = names_.part(map_, path);
        measure_->parts.push_back({{}, field.offset, field.size, field.is_signed, field.is_big_endian});
        const Op op = is_in_key ? Op::key : is_old_ && !measure_->on_arrival ? Op::old_value : Op::value;
        return {{op, measure_->parts.size() - 1}};
    }

    Steps variable(std::string_view name) {
        const uint32_t map = names_.variable(name).map;
        const Field field = names_.part(map, name).field;
        if (!names_.spec(map).frozen) return single(measure_of(map, Measure::Kind::sum), field, name);
        Blob data = names_.spec(map).data;
        data.resize(names_.spec(map).value_size);
        const Field::Number number = field.read(data);
        return number < 0 ? applied(constant(0), Op::subtract, constant(-number)) : constant(number);
    }

    Steps counter(std::string_view name, uint32_t offset, std::string_view text = {}) {
        tokens_.expect(")");
        return single({.map = names_.tally(), .on_arrival = is_old_}, {.offset = offset, .size = sizeof(uint64_t)},
                      text.empty() ? tokens_.since(name) : text);
    }

    Steps counted(std::string_view name) {
        if (!tokens_.at_name()) tokens_.fail_expecting("a map's field");
        const auto [map, path] = names_.map(tokens_.take());
        return counter(name, names_.shadow_of(map, path));
    }

    /// What the field has gained, with each entry weighted by its key, less the same from the tally.
    Steps misplaced(std::string_view name) {
        if (is_old_ || is_twin_) tokens_.fail("misplaced() is of the map itself, over the whole visit");
        if (!tokens_.at_name()) tokens_.fail_expecting("a map's field");
        const std::string_view field = tokens_.take();
        const auto [map, path] = names_.map(field);
        const Steps expected =
            counter(name, names_.shadow_of(map, path, true), fmt::format("{} by key, as counted", field));
        Measure now = measure_of(map, Measure::Kind::sum);
        now.parts = tally::key_words(names_.spec(map));
        Steps weight = constant(0);
        for (uint32_t word = 0; word < now.parts.size(); ++word)
            weight =
                applied(weight, Op::add, applied({{Op::key, word}}, Op::multiply, constant(tally::weight_of(word))));
        now.term = applied(applied(weight, Op::remainder, constant(tally::key_modulus)), Op::multiply,
                           {{Op::value, now.parts.size()}});
        now.parts.push_back(names_.part(map, path).field);
        Measure before = now;
        before.on_arrival = true;
        const Steps held = add(now, fmt::format("{} by key", field));
        return applied(applied(held, Op::subtract, add(before, fmt::format("{} by key, on arrival", field))),
                       Op::subtract, expected);
    }

    Steps single(Measure measure, const Field& field, std::string_view text) {
        measure.parts = {field};
        measure.term = {{Op::value, 0}};
        return add(std::move(measure), text);
    }

    Steps checksum(std::string_view name) {
        const Measure measure = measure_of(whole_map(), Measure::Kind::checksum);
        tokens_.expect(")");
        return add(measure, tokens_.since(name));
    }

    /// Linux hands an LRU map's free entries to its CPUs in batches, so it starts to evict long before the map is full.
    Steps fullness() {
        constexpr uint32_t room_in_batches = 128 * 128;
        const uint32_t map = whole_map();
        const MapSpec& spec = names_.spec(map);
        const bool evicts = spec.type == BPF_MAP_TYPE_LRU_HASH || spec.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
        const uint32_t live_limit = spec.max_entries - (evicts ? std::min(spec.max_entries, room_in_batches) : 0);
        Measure measure = measure_of(map, Measure::Kind::count);
        measure.term = constant(1);
        const Steps count = add(std::move(measure), fmt::format("count({})", spec.name));
        const Steps margin = applied(of_visit("live"), Op::multiply, constant(spec.max_entries - live_limit));
        return closed(applied(applied(count, Op::add, margin), Op::at_least, constant(spec.max_entries)));
    }

    uint32_t whole_map() {
        if (!tokens_.at_name()) tokens_.fail_expecting("a map");
        const auto [map, path] = names_.map(tokens_.take());
        if (!path.empty()) tokens_.fail("this function takes a whole map", "write only " + names_.spec(map).name);
        return map;
    }

    uint32_t seen(uint32_t map) const { return is_twin_ ? names_.twin_of(map) : map; }

    Measure measure_of(uint32_t map, Measure::Kind kind) {
        map_ = map;
        const MapSpec& spec = names_.spec(map);
        return {
            .kind = kind, .map = seen(map), .on_arrival = is_old_, .array_size = is_array(spec) ? spec.max_entries : 0};
    }

    /// One that is written twice is taken once.
    Steps add(Measure measure, std::string_view text) {
        limit(measure.term);
        measure.text = is_old_ || is_twin_ ? fmt::format("{}({})", is_old_ ? "old" : "twin", text) : text;
        auto& measures = formula_.measures;
        const size_t index = std::ranges::find(measures, measure.text, &Measure::text) - measures.begin();
        if (index == measures.size()) measures.push_back(std::move(measure));
        return {{Op::measure, index}};
    }

    void limit(const Steps& steps) const {
        size_t depth = 0;
        for (const Formula::Step& step : steps)
            if ((takes_two(step.op) ? --depth : ++depth) > max_formula_depth) fail_for_size();
        if (steps.size() > max_assertion_steps) fail_for_size();
    }

    [[noreturn]] void fail_for_size() const { tokens_.fail("this formula is too involved", "divide it into several"); }

    FormulaTokens tokens_;
    FormulaNames names_;
    Formula formula_;
    Measure* measure_ = nullptr;  ///< Whose term is being read,
    uint32_t map_ = 0;            ///< and the map that names its fields.
    bool is_old_ = false;
    bool is_twin_ = false;
    size_t nesting_ = 0;
};

}  // namespace
}  // namespace compiling

Formula compile_formula(std::string_view text, std::string_view place, const Object& object,
                        const std::vector<MapTerms>& maps) {
    return compiling::Compiler(text, place, object, maps).run();
}

}  // namespace weir::agent
