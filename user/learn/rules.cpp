#include "user/learn/rules.hpp"

#include <algorithm>
#include <bit>

namespace weir::learn {
namespace {

int width_of(Value value) {
    const auto upper = static_cast<uint64_t>(value >> 64);
    return static_cast<int>(upper != 0 ? 64 + std::bit_width(upper) : std::bit_width(static_cast<uint64_t>(value)));
}

}  // namespace

bool Test::holds_for(const Head& head) const {
    bool is_there = false;
    for (int which = 0; which < field->places(); ++which) {
        const std::optional<Value> value = field->read(head, which);
        if (value && *value >= low && *value <= high) return !negated;
        is_there |= value.has_value();
    }
    return negated && (is_there || field->is_primitive());
}

int Test::price() const {
    constexpr int negation = 8, prefix = 2, odd_prefix = 8, second_bound = 6, ephemeral = 4;
    const int base = field->price + (negated ? negation : 0);
    if (is_exact() && field->form == Field::Form::port) return base + (low >= first_ephemeral_port ? ephemeral : 0);
    // A bound leaves a margin, so it is preferred to an exact size.
    if (is_exact()) return base + field->is_quantity();
    if (field->form == Field::Form::address) return base + (prefix_length() < 8 ? odd_prefix : prefix);
    return field->is_quantity() && (low == 0 || high == field->largest()) ? base : base + second_bound;
}

Test Test::prefix_over(const Field& field, Value first, Value last) {
    return prefix_of(field, first, field.bits() - width_of(first ^ last));
}

Test Test::prefix_of(const Field& field, Value address, int length) {
    const Value rest = length == field.bits() ? 0 : field.largest() >> length;
    return {&field, address & ~rest, address | rest};
}

int Test::prefix_length() const { return field->bits() - width_of(low ^ high); }

Rule common_tests(const Rules& rules) {
    Rule common = rules.empty() ? Rule{} : rules.front();
    for (const Rule& rule : rules)
        std::erase_if(common, [&](const Test& test) { return std::ranges::count(rule, test) == 0; });
    return common;
}

int price_of(const Rules& rules) {
    constexpr int alternative = 4;
    const Rule common = common_tests(rules);
    int total = 0;
    for (const Test& test : common) total += test.price();
    for (const Rule& rule : rules) {
        total += alternative;
        for (const Test& test : rule)
            if (std::ranges::count(common, test) == 0) total += test.price();
    }
    return total;
}

}  // namespace weir::learn
