// A manifest's [[assertions]].
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/assertions/assertions.hpp"
#include "user/agent/quantities.hpp"
#include "user/object/assertion_records.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {

std::vector<Assertion> compile_assertions(const std::vector<AssertionText>& texts, const Object& object,
                                          const std::vector<MapTerms>& maps) {
    std::vector<Assertion> assertions;
    for (size_t length = 0; const auto& [kind, text, place, line] : texts) {
        assertions.push_back({kind, line, compile_formula(text, place, object, maps)});
        length += length_of(assertions.back().formula);
        if (assertions.size() > max_assertions || length > max_assertion_steps)
            throw Error(place,
                        fmt::format("an agent has at most {} assertions, of {} steps in all", max_assertions,
                                    max_assertion_steps),
                        "drop some, or move them into the program");
    }
    return assertions;
}

std::vector<AssertionText> assertions_in(const Setting& manifest) {
    const std::optional<Setting> stated = manifest.find("assertions");
    if (!stated) return {};
    const Setting::Words kinds(assertion_kinds.begin(), assertion_kinds.end());
    std::vector<AssertionText> texts;
    for (const Setting& table : one_or_many(*stated)) {
        table.allow_only(kinds);
        for (const Setting& member : table.members()) {
            const auto kind = static_cast<Assertion::Kind>(std::ranges::find(kinds, member.key()) - kinds.begin());
            for (const Setting& one : one_or_many(member)) texts.push_back({kind, one.text(), one.place(), one.line()});
        }
    }
    return texts;
}

}  // namespace weir::agent
