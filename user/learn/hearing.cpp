#include "user/learn/hearing.hpp"

#include <cmath>

namespace weir::learn {
namespace {

constexpr double telling_surprise = 9;

/// Examples that were picked close together share whatever was current just then, such as a scan's target.
bool is_only_current(const Evidence& evidence, Jury& jury, const Indices& examples) {
    constexpr size_t enough_rows = 10;
    if (evidence.differs || evidence.kept < examples.size() + enough_rows) return false;
    size_t between = 0;
    jury.members().for_each([&](size_t row) {
        between += jury.sample().packet(row) >= examples.front() && jury.sample().packet(row) <= examples.back();
    });
    return between <= 2 * evidence.kept;
}

}  // namespace

Hearing::Hearing(const Test& test, Jury& jury, const Indices& examples) : trait(test), evidence(jury.hear(test)) {
    if (evidence.turned_away == 0) return;
    standing = standing_of(test, jury.sample(), jury.members());
    // A prefix was cut to fit the examples, so it is no surprise that it does. The first example names the value.
    if ((test.field->form == Field::Form::address && !test.is_exact()) || is_only_current(evidence, jury, examples))
        return;
    surprise = static_cast<double>(examples.size() - 1) *
               std::log2(1 + static_cast<double>(evidence.turned_away) / static_cast<double>(evidence.kept));
}

bool Hearing::is_upheld() const {
    if (evidence.turned_away == 0) return false;
    if (surprise >= telling_surprise) return true;
    if (standing.is_one_of_many) return false;
    const bool names_endpoint = is_identity() && trait.field->is_endpoint();
    if (evidence.timing == Timing::apart) return true;
    // A victim's replies keep time with an incident too.
    if (evidence.timing == Timing::together) return names_endpoint && evidence.witnesses >= 2;
    if (evidence.is_ordinary || (trait.field->is_endpoint() && !trait.negated && standing.stands_out)) return true;
    // Where nothing else tells, a few packets in another place are taken to be innocent.
    const bool names_place = names_endpoint || (trait.field->form == Field::Form::vlan && !trait.negated);
    if (names_place && evidence.kept >= 2 * evidence.turned_away) return true;
    if (evidence.is_kin && !is_identity()) return false;
    return evidence.witnesses >= (trait.negated ? 2 : 1);
}

bool Hearing::is_certain() const {
    if (!is_upheld() || evidence.timing == Timing::together) return false;
    return surprise >= telling_surprise || evidence.timing == Timing::apart || evidence.witnesses >= 2;
}

double Hearing::strength() const {
    return evidence.contrast + !trait.negated + (evidence.timing == Timing::apart) + evidence.is_ordinary +
           std::min(surprise / telling_surprise, 1.0);
}

}  // namespace weir::learn
