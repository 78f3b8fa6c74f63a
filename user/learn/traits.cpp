#include "user/learn/traits.hpp"

#include <algorithm>

namespace weir::learn {
namespace {

struct Frequency {
    Test test;
    size_t rows;
};

/// Of each value in order, or for addresses, of each prefix of that length.
std::vector<Frequency> frequencies(const Field& field, int length, Sample& sample, const RowSet& rows) {
    std::vector<Frequency> all;
    for (const auto& [value, row] : sample.column(field)) {
        if (!rows.has(row)) continue;
        if (all.empty() || value > all.back().test.high) all.push_back({Test::prefix_of(field, value, length), 0});
        ++all.back().rows;
    }
    return all;
}

std::vector<int> lengths_for(const Field& field) {
    if (field.form != Field::Form::address) return {field.bits()};
    return field.size == 4 ? std::vector{32, 24, 16, 8} : std::vector{128, 64, 48, 32};
}

/// The prefixes round the examples' one, at each length where that takes in more.
void add_shared_prefixes(Test prefix, Sample& sample, const RowSet& rows, std::vector<Test>& tests) {
    constexpr int shortest = 8, most_prefixes = 12;
    const Field& field = *prefix.field;
    const Sample::Column& column = sample.column(field);
    const auto entries_in = [&](const Test& test) {
        return std::ranges::upper_bound(column, test.high, {}, &Sample::Entry::value) -
               std::ranges::lower_bound(column, test.low, {}, &Sample::Entry::value);
    };
    std::vector<Test> found;
    for (int length = shortest; length <= prefix.prefix_length(); ++length) {
        const Test test = Test::prefix_of(field, prefix.low, length);
        // The sample may lack a prefix's rarer addresses, so it is not cut closer than to a whole byte.
        if (found.empty() || entries_in(test) < entries_in(found.back()))
            found.push_back(test);
        else if (length % 8 == 0)
            found.back() = test;
    }
    std::erase_if(found,
                  [&](const Test& test) { return test.is_exact() || (rows - sample.passing(test)).size() == 0; });
    found.resize(std::min<size_t>(found.size(), most_prefixes));
    tests.insert(tests.end(), found.begin(), found.end());
}

/// A gap counts if it is far wider than those between the values on the examples' side of it.
void add_bounds(const Field& field, const std::vector<Frequency>& values, Value low, Value high,
                std::vector<Test>& tests) {
    constexpr size_t most_bounds = 6;
    constexpr Value wide = 24;  // Among values that are spread at random, one gap in ten million is so wide.
    std::vector<std::pair<Value, Test>> bounds;
    std::vector<Value> gaps;
    for (size_t i = 1; i < values.size(); ++i) gaps.push_back(values[i].test.low - values[i - 1].test.low);
    if (gaps.empty()) return;
    std::vector<Value> sorted = gaps;
    std::ranges::sort(sorted);
    const Value usual = gaps.size() < 2 * most_bounds ? 1 : sorted[sorted.size() / 2];
    for (size_t i = 0; i < gaps.size(); ++i) {
        const Value middle = values[i].test.low + gaps[i] / 2;
        if (gaps[i] < wide * usual) continue;
        if (middle < low) bounds.push_back({gaps[i], {&field, middle + 1, field.largest()}});
        if (middle >= high) bounds.push_back({gaps[i], {&field, 0, middle}});
    }
    std::ranges::sort(bounds, std::greater{});
    for (size_t i = 0; i < std::min(bounds.size(), most_bounds); ++i) tests.push_back(bounds[i].second);
}

void add_negations(std::vector<Frequency> values, std::vector<Test>& tests) {
    constexpr size_t most_values = 3, least_rows = 3;
    const auto end = values.begin() + static_cast<ptrdiff_t>(std::min(values.size(), most_values));
    std::ranges::partial_sort(values, end, std::greater{}, &Frequency::rows);
    for (const auto& [test, rows] : std::span(values.begin(), end))
        if (rows >= least_rows) tests.push_back({test.field, test.low, test.high, true});
}

std::vector<Value> values_in(const Packets& packets, const Indices& indices, const Field& field) {
    std::vector<Value> values;
    for (const uint32_t index : indices)
        for (int which = 0; which < field.places(); ++which)
            if (const auto value = field.read(packets[index], which)) values.push_back(*value);
    return values;
}

}  // namespace

Standing standing_of(const Test& test, Sample& sample, const RowSet& rows) {
    constexpr size_t many = 8;
    if (!test.is_exact() && test.field->form != Field::Form::address) return {};
    const std::vector<Frequency> all = frequencies(*test.field, test.prefix_length(), sample, rows);
    const auto own = std::ranges::find(all, test.low, [](const Frequency& one) { return one.test.low; });
    if (own == all.end()) return {.is_one_of_many = true};
    const auto within = [&](size_t factor) -> size_t {
        return std::ranges::count_if(all, [&](const Frequency& one) { return factor * one.rows >= own->rows; }) - 1;
    };
    return {.is_one_of_many = within(2) >= many, .stands_out = all.size() > many && within(many) == 0};
}

std::vector<Test> traits_of(const Packets& packets, const Indices& examples, const Indices& unlike, const Field& field,
                            Sample& sample, const RowSet& rows) {
    std::vector<Test> tests;
    for (const Value value : values_in(packets, {examples.front()}, field)) tests.push_back({&field, value});
    if (const std::vector<Value> values = values_in(packets, examples, field); !values.empty() && field.places() == 1) {
        const auto [low, high] = std::ranges::minmax(values);
        if (field.form == Field::Form::address)
            add_shared_prefixes(Test::prefix_over(field, low, high), sample, rows, tests);
        if (field.has_ranges()) add_bounds(field, frequencies(field, field.bits(), sample, rows), low, high, tests);
        for (const Value value : field.is_quantity() ? values_in(packets, unlike, field) : std::vector<Value>{})
            tests.push_back(value < low ? Test{&field, (value + low + 1) / 2, field.largest()}
                                        : Test{&field, 0, (high + value) / 2});
    }
    if (field.side != Field::Side::either && field.form != Field::Form::bit) {
        for (const int length : lengths_for(field)) add_negations(frequencies(field, length, sample, rows), tests);
        for (const Value value : values_in(packets, unlike, field)) tests.push_back({&field, value, value, true});
    }
    std::erase_if(tests, [&](const Test& test) {
        return !std::ranges::all_of(examples, [&](uint32_t i) { return test.holds_for(packets[i]); });
    });
    return tests;
}

}  // namespace weir::learn
