#include "user/learn/polish.hpp"

#include <linux/if_ether.h>

#include <algorithm>
#include <bit>

namespace weir::learn {
namespace {

/// The values of one test's field, in the rows for which that test decides.
std::vector<Bucket> decided_by(Lesson& lesson, const Rules& rules, size_t rule, size_t test) {
    Sample& sample = lesson.sample;
    return lesson.buckets(*rules[rule][test].field,
                          sample.passing(without(rules[rule], test)) - sample.passing(without(rules, rule)));
}

std::vector<Test> looser_than(const Test& test, const std::vector<Bucket>& buckets) {
    const Field& field = *test.field;
    const auto first = std::ranges::find_if(buckets, &Bucket::has_wanted);
    if (test.negated || field.places() > 1 || first == buckets.end()) return {};
    const Value low = first->value,
                high = std::ranges::find_if(buckets.rbegin(), buckets.rend(), &Bucket::has_wanted)->value;
    std::vector<Test> tests{{&field, low}};
    if (field.form == Field::Form::address) tests.push_back(Test::prefix_over(field, low, high));
    if (may_be_range(field, buckets)) tests.push_back({&field, low, high});
    if (field.is_quantity())
        tests.insert(tests.end(), {{&field, 0, test.high},
                                   {&field, 0, high},
                                   {&field, test.low, field.largest()},
                                   {&field, low, field.largest()}});
    std::erase_if(tests, [&](const Test& one) { return one.low == 0 && one.high == field.largest(); });
    return tests;
}

std::vector<Rules> neighbours_of(Lesson& lesson, const Rules& rules) {
    std::vector<Rules> all;
    for (size_t rule = 0; rule < rules.size(); ++rule) {
        all.push_back(without(rules, rule));
        for (size_t test = 0; test < rules[rule].size(); ++test) {
            if (rules[rule].size() > 1) all.emplace_back(rules)[rule] = without(rules[rule], test);
            for (const Test& looser : looser_than(rules[rule][test], decided_by(lesson, rules, rule, test)))
                all.emplace_back(rules)[rule][test] = looser;
        }
    }
    return all;
}

/// Of those from `low` to `high`.
Value roundest(Value low, Value high) {
    constexpr uint64_t least_round_power = 32;
    if (const uint64_t power = std::bit_floor(static_cast<uint64_t>(high));
        power >= std::max<Value>(low, least_round_power))
        return power;
    const Value middle = (low + high) / 2;
    for (const Value step : {10'000, 1000, 500, 100, 50, 10, 5})
        if (const Value near = (middle + step / 2) / step * step; near >= low && near <= high) return near;
    return middle;
}

/// A quantity's bounds go into the middle of the gaps around the wanted values. A range of ports is only rounded out.
Test with_margins(const Test& test, const std::vector<Bucket>& buckets) {
    const Field& field = *test.field;
    const auto is_kept = [&](const Bucket& one) {
        return one.has_wanted() && one.value >= test.low && one.value <= test.high;
    };
    const auto first = std::ranges::find_if(buckets, is_kept);
    if (first == buckets.end()) return test;
    const auto last = std::find_if(buckets.rbegin(), buckets.rend(), is_kept).base() - 1;
    const Value low = first->value, high = last->value;
    const Value below = first == buckets.begin() ? low : low - first[-1].value - 1;
    const Value above = last + 1 == buckets.end() ? field.largest() - high : last[1].value - high - 1;
    if (!field.is_quantity()) {
        const Value slack = (high - low) / 16;
        return {&field, roundest(low - std::min(below, slack), low), roundest(high, high + std::min(above, slack))};
    }
    return {&field, test.low == 0 ? 0 : roundest(low - below * 2 / 3, low - below / 6),
            test.high == field.largest() ? test.high : roundest(high + above / 6, high + above * 2 / 3)};
}

/// Addresses that are spread over part of a subnet will probably turn up in the rest of it.
Test whole_subnet(const Test& test) {
    const int subnet = test.field->size == 4 ? 24 : 64;
    return Test::prefix_of(*test.field, test.low, std::min(subnet, test.prefix_length()));
}

void widen(Lesson& lesson, Rules& rules) {
    for (size_t rule = 0; rule < rules.size(); ++rule)
        for (size_t index = 0; index < rules[rule].size(); ++index) {
            const Test test = rules[rule][index];
            if (test.is_exact()) continue;
            const Test wider = test.field->has_ranges() ? with_margins(test, decided_by(lesson, rules, rule, index))
                                                        : whole_subnet(test);
            // A test that the rules share is kept the same in all of them.
            Rules changed = rules;
            for (Rule& one : changed)
                std::ranges::replace(one, test, Test{test.field, wider.low, wider.high, test.negated});
            if (lesson.mistakes_of(changed) <= lesson.mistakes_of(rules)) rules = std::move(changed);
        }
}

/// Whether an engineer would name it even where the other tests are enough.
bool is_worth_naming(const Test& test, Lesson& lesson, size_t rows) {
    constexpr size_t enough_rows = 10;
    constexpr double telling_share = 0.1;
    const auto is_telling = [&] {
        return lesson.stakes_of(lesson.sample.passing(test)).unwanted <=
               telling_share * lesson.stakes_of(lesson.unwanted).unwanted;
    };
    switch (test.field->form) {
    case Field::Form::protocol: return true;
    case Field::Form::ether_type: return test.low != ETH_P_IP && test.low != ETH_P_IPV6;
    case Field::Form::port: return rows >= enough_rows && test.low < first_ephemeral_port;
    case Field::Form::address:
    case Field::Form::tcp_flags:
    case Field::Form::icmp_type: return rows >= enough_rows && is_telling();
    default: return false;
    }
}

/// `ip[2:2] > 1400` may be enough for one capture, but nobody would drop packets by that alone.
void anchor(Lesson& lesson, const Fields& fields, Rule& rule) {
    const RowSet rows = lesson.wanted & lesson.sample.passing(rule);
    for (const Field* field : fields) {
        const auto stands_for_it = [&](const Test& test) {
            const bool is_other_port = field->form == Field::Form::port && test.field->places() == 1;
            return test.field == field || (test.field->form == field->form && !test.negated && !is_other_port);
        };
        if (field->price > price::plain || field->places() > 1 || std::ranges::any_of(rule, stands_for_it)) continue;
        const std::vector<Bucket> buckets = lesson.buckets(*field, rows);
        if (buckets.size() != 1) continue;
        const Test test{field, buckets.front().value};
        if ((rows - lesson.sample.passing(test)).size() == 0 && is_worth_naming(test, lesson, rows.size()))
            rule.push_back(test);
    }
}

}  // namespace

Rules simplified(Lesson& lesson, Rules rules) {
    for (bool has_improved = true; has_improved;) {
        has_improved = false;
        double least = lesson.loss_of(rules);
        for (Rules& neighbour : neighbours_of(lesson, rules)) {
            const double loss = lesson.loss_of(neighbour);
            if (loss >= least - 1e-6) continue;
            least = loss;
            rules = std::move(neighbour);
            has_improved = true;
        }
    }
    return rules;
}

Rules finished(Lesson& lesson, const Fields& fields, Rules rules) {
    for (Rule& rule : rules) anchor(lesson, fields, rule);
    widen(lesson, rules);
    return rules;
}

}  // namespace weir::learn
