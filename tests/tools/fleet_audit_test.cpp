// A fleet's trial is worth only what its audit would notice. Each row spoils a sound answer in one way.
#include <fmt/format.h>

#include "tests/support/test.hpp"
#include "tools/fleet/audit.cpp"  // NOLINT(bugprone-suspicious-include): the rest of its unit is a program.

namespace weir::test::fleet_audit {
namespace {

constexpr const char* sound_answer = R"({
    "settled": true, "intact": true, "complete": true,
    "maps": {"here": [{"value": 11}]},
    "carried": [{"maps": {"so_far": [{"value": 11}]}}],
    "hosts": [{"name": "a", "verdict": "no evidence of tampering"}],
    "entries": [{"host": "a", "outcome": "visited"}, {"host": "b", "outcome": "visited"}]})";

struct Spoiling {
    const char* name;
    const char* place;
    const char* value;
    const char* fault;
    unsigned visits_to_b = 1;
};

constexpr Spoiling spoilings[] = {
    {"a sound answer", "/intact", "true", ""},
    {"a visit that was made twice", "/intact", "true", "b ran it 2 times", 2},
    {"a journey with no end", "/settled", "false", "it never ended"},
    {"a false flaw", "/intact", "false", "its evidence is called flawed"},
    {"an answer that gave up", "/complete", "false", "it is incomplete for no good reason"},
    {"a result that counts twice", "/maps/here/0/value", "21",
     "it counts 21 packets, and its hosts read 11; it is short, and is called complete"},
    {"a lost visit", "/entries/1/outcome", R"("refused")",
     "the visit to b was lost; a host refused it; it counts 11 packets, and its hosts read 1"},
    {"a state that counts twice", "/carried/0/maps/so_far/0/value", "2",
     "it carried 2, which counts a visit twice; it carried only 2"},
    {"a false accusation", "/hosts/0/verdict", R"("tampering")", R"(a is called "tampering")"},
    {"a silence that nobody saw", "/hosts/0/verdict", R"("silent")", R"(a is called "silent")"}};

void check_spoiling(const Spoiling& row) {
    fleet::Json answer = fleet::Json::parse(sound_answer);
    answer.at(fleet::Json::json_pointer(row.place)) = fleet::Json::parse(row.value);
    const auto faults = fleet::audit({"plain", "", 11, false}, answer, {{"a", 1}, {"b", row.visits_to_b}});
    expect_equal(fmt::to_string(fmt::join(faults, "; ")), row.fault);
}

const Suite fleet_audit_suite("tools/fleet: the audit", [] { return rows(spoilings, check_spoiling); });

}  // namespace
}  // namespace weir::test::fleet_audit
