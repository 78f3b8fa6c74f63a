#include "user/learn/search.hpp"

#include <algorithm>

#include "user/learn/polish.hpp"
#include "user/learn/proposals.hpp"

namespace weir::learn {
namespace {

/// Adds tests until none of `rows` that pass is unwanted, and then takes out those that later ones made needless.
Rule grow_rule(Lesson& lesson, const Fields& fields, const RowSet& rows, double least_kept) {
    const auto let_through = [&](const Rule& rule) {
        return lesson.stakes_of(lesson.unwanted & lesson.sample.passing(rule)).unwanted;
    };
    Rule rule;
    while (rule.size() < max_tests_in_rule && let_through(rule) > price::protocol) {
        const std::optional<Test> test = best_test(lesson, fields, rows & lesson.sample.passing(rule), least_kept);
        if (!test) break;
        rule.push_back(*test);
    }
    std::ranges::stable_sort(rule, {}, &Test::price);
    for (size_t i = rule.size(); i-- > 0 && rule.size() > 1;)
        if (Rule shorter = without(rule, i); let_through(shorter) <= let_through(rule) + rule[i].price())
            rule = std::move(shorter);
    return rule;
}

/// Each rule is for the wanted rows that those before it missed.
Rules cover(Lesson& lesson, const Fields& fields, double least_kept) {
    Rules rules;
    while (rules.size() < max_rules) {
        const RowSet missed = lesson.wanted - lesson.sample.passing(rules);
        if (lesson.stakes_of(missed).wanted <= price::plain) break;
        Rules more = rules;
        more.push_back(grow_rule(lesson, fields, missed | lesson.unwanted, least_kept));
        if (more.back().empty() || lesson.loss_of(more) >= lesson.loss_of(rules)) break;
        rules = std::move(more);
    }
    return simplified(lesson, std::move(rules));
}

}  // namespace

// A greedy search takes an obscure field that does all at once over two plain ones that do as well. So it is run on
// ever larger vocabularies, and for each both as one conjunction and as alternatives.
Rules search(Lesson& lesson, const Fields& fields) {
    constexpr double nearly_all = 0.998;
    constexpr int long_winded = 2 * price::payload;
    Rules best;
    for (const int ceiling : {price::plain, price::size, price::obscure, price::payload}) {
        if (ceiling == price::payload && lesson.mistakes_of(best) < price::payload && price_of(best) < long_winded)
            break;
        Fields vocabulary = fields;
        std::erase_if(vocabulary, [&](const Field* field) { return field->price > ceiling; });
        for (const double least_kept : {nearly_all, 0.0})
            if (Rules rules = cover(lesson, vocabulary, least_kept); lesson.loss_of(rules) < lesson.loss_of(best))
                best = std::move(rules);
    }
    return finished(lesson, fields, std::move(best));
}

}  // namespace weir::learn
