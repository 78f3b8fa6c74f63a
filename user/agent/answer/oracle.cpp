#include "user/agent/answer/oracle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "user/agent/assertions/evaluation.hpp"
#include "user/agent/quantities.hpp"
#include "user/policy/setting.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

/// What the owner can know of one host's visit, and of the whole journey.
const Setting::Words known_of_host = {"packets", "allowance", "time", "spent", "live"};
const Setting::Words known_of_answer = {"packets", "spent"};

/// A formula that could never be evaluated at home would pass for a check, and check nothing.
Formula read_expectation(const Setting& setting, std::string_view text, bool is_of_host, const Object& object,
                         const std::vector<MapTerms>& maps) {
    Formula formula;
    try {
        formula = compile_formula(text, setting.key(), object, maps);
    } catch (const Error& error) {
        setting.fail(error.what());
    }
    const Setting::Words& known = is_of_host ? known_of_host : known_of_answer;
    const auto require_known = [&](const Formula::Steps& steps) {
        for (const auto& [op, operand] : steps)
            if (op == Formula::Step::Op::circumstance && std::ranges::count(known, circumstance_names[operand]) == 0)
                setting.fail(fmt::format("the owner is not told `{}`", circumstance_names[operand]),
                             fmt::format("use {}, or make it an assertion", fmt::join(known, ", ")));
    };
    require_known(formula.steps);
    for (const Formula::Measure& measure : formula.measures) {
        require_known(measure.term);
        const MapTerms::Role role = maps[measure.map].role;
        if (looks_back(measure) || (role != MapTerms::Role::result && (is_of_host || role != MapTerms::Role::carried)))
            setting.fail(fmt::format("the owner is not told {}", measure.text),
                         "use a map that is a result, or make it an assertion");
    }
    return formula;
}

std::vector<std::string> unmet(const std::vector<Formula>& formulas, const Scene& scene) {
    std::vector<std::string> doubts;
    for (const Formula& formula : formulas) {
        const auto evaluation = evaluate(formula, scene);
        if (evaluation && evaluation->value != 0) continue;
        const std::string why = evaluation ? readings_text(formula, *evaluation, scene.circumstances)
                                           : "a map that it reads is missing, or came home in several copies";
        doubts.push_back(printable(fmt::format("{} does not hold ({})", formula.text, why)));
    }
    return doubts;
}

}  // namespace

std::vector<std::string> Oracle::doubts_about_host(const Scene& scene) const {
    std::vector<std::string> doubts = unmet(each, scene);
    for (const auto& [formula, low, high] : ranges)
        if (const auto found = evaluate(formula, scene); found && (found->value < low || found->value > high))
            doubts.push_back(
                printable(fmt::format("{} is {}, outside {} to {}", formula.text, found->value, low, high)));
    return doubts;
}

std::vector<std::string> Oracle::doubts_about_answer(const Scene& scene) const { return unmet(whole, scene); }

Oracle read_oracle(const Setting& setting, const Object& object, const std::vector<MapTerms>& maps) {
    setting.allow_only({"ranges", "each", "answer"});
    const auto read_checks = [&](std::string_view key, bool is_of_host) {
        std::vector<Formula> formulas;
        if (const auto checks = setting.find(key))
            for (const Setting& check : one_or_many(*checks))
                formulas.push_back(read_expectation(check, check.text(), is_of_host, object, maps));
        return formulas;
    };
    Oracle oracle{.each = read_checks("each", true), .whole = read_checks("answer", false)};
    const auto ranges = setting.find("ranges");
    for (const Setting& range : ranges ? ranges->members() : std::vector<Setting>()) {
        if (range.is_table()) range.fail("this is a table, and not a range", "put a name that has a dot in quotes");
        const std::vector<Setting> ends = range.items();
        if (ends.size() != 2 || ends[0].count() > ends[1].count())
            range.fail("a range is its lowest value and then its highest", "write it as [0, 1000]");
        oracle.ranges.push_back(
            {read_expectation(range, range.key(), true, object, maps), ends[0].count(), ends[1].count()});
    }
    return oracle;
}

Blob seal_oracle(const Oracle& oracle, const PublicKey& owner) { return owner.seal(encode(oracle)); }

Oracle open_oracle(const Charter& charter, const SecretKey& owner) {
    constexpr std::string_view place = "the agent's oracle";
    if (charter.oracle.empty()) return {};
    const auto plain = owner.open(charter.oracle);
    if (!plain) throw Error(place, "it is not sealed to its owner");
    auto oracle = decode<Oracle>(*plain, place);
    const wire::Reader reader({}, place, 0);
    for (const Oracle::Range& range : oracle.ranges) check_formula(range.formula, charter.maps, reader);
    for (const auto* formulas : {&oracle.each, &oracle.whole})
        for (const Formula& formula : *formulas) check_formula(formula, charter.maps, reader);
    return oracle;
}

}  // namespace weir::agent
