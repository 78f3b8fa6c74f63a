#include "tests/support/test.hpp"
#include "tests/user/agent/story.hpp"

namespace weir::test::answers {
namespace {

std::vector<Story> dishonest_stories() {
    using enum Standing;
    const Verdicts b_caught{{"b", tampering}, {"c", denied_access}};
    const Verdicts liar_outvoted{{"a", outvoted}, {"b", corroborated}, {"c", corroborated}, {"e", not_reached}};
    return {
        {"a changed entry",
         line,
         meddling("b", [](Bundle& bundle) { ++bundle.trail[1].entry.body.spent; }),
         false,
         0,
         b_caught,
         {"entry 2 of its trail, by a, was changed after it was signed"}},
        {"a dropped entry",
         line,
         meddling("b", [](Bundle& bundle) { bundle.trail.erase(bundle.trail.begin() + 1); }),
         false,
         0,
         b_caught,
         {"entry 2 of its trail, by b, follows an entry that is missing", "a made its visit, but the result has not"}},
        {"reordered entries",
         line,
         meddling("b", [](Bundle& bundle) { std::swap(bundle.trail[0], bundle.trail[1]); }),
         false,
         0x1,
         b_caught,
         {"entry 1 of its trail, by a, follows an entry that is missing or out of order"}},
        {"an altered result",
         line,
         meddling("b", [](Bundle& bundle) { ++bundle.trail[1].findings.back(); }),
         false,
         0,
         b_caught,
         {"by a, has an altered result"}},
        {"a stripped result",
         line,
         meddling("b", [](Bundle& bundle) { bundle.trail[1].findings.clear(); }),
         false,
         0,
         b_caught,
         {"by a, has lost its result"}},
        {"an altered state",
         line,
         meddling("c", [](Bundle& bundle) { bundle.state.maps.clear(); }),
         false,
         0x11,
         {{"c", tampering}},
         {"its state is not what was signed"}},
        {"altered programs",
         line,
         meddling("c", [](Bundle& bundle) { ++bundle.cargo.back(); }),
         false,
         0x11,
         {{"c", tampering}},
         {"its programs are not those that were sent"}},
        {"a trail that is cut off",
         line,
         [](ScriptedFleet& fleet) { fleet.dossier().homecomings[0].trail.pop_back(); },
         false,
         0x11,
         {{"c", tampering}},
         {"its trail was cut short"}},
        {"a to b to a, and a signs its first visit again",
         there_and_back,
         [](ScriptedFleet& fleet) { fleet["a"].signs_twice = true; },
         false,
         0x10,
         {{"a", tampering}},
         {"a signed two different entries for one visit at stage 1"}},
        {"a to b to a, and a hides its first entry",
         there_and_back,
         [](ScriptedFleet& fleet) {
             fleet["a"].signs_twice = true;
             fleet["a"].sends_receipts = false;
             std::erase_if(fleet.dossier().homecomings,
                           [](const auto& homecoming) { return homecoming.trail.size() > 2; });
         },
         false,
         0x1,
         {{"a", suspect}, {"b", disputed}},
         {"a signed that it sent the agent home, but b signed that it came on"}},
        {"a to b to a, and a says that b was dead",
         there_and_back,
         [](ScriptedFleet& fleet) {
             agent::Dossier& dossier = fleet.dossier();
             const auto first = dossier.receipts[0].entry;
             fleet.time += fleet.charter().patience;
             dossier.receipts[2] = {
                 sign(agent::reroute(first, first->next[0], {agent::Leg{}}, fleet.time), fleet.key_of("a"))};
             agent::Trail& trail = dossier.homecomings[0].trail;
             trail = {trail[0], trail[1], dossier.receipts[2]};
             dossier.homecomings[0].state = fleet.arrivals()[1].state;
         },
         false,
         0x1,
         {{"a", disputed}, {"b", disputed}},
         {"a says that b was silent", "b signed that it passed the agent on"}},
        {"a host that was called dead says that it was up",
         line,
         [](ScriptedFleet& fleet) {
             fleet["b"].is_dead = true;
             say(fleet, "b", agent::Statement::Kind::never_seen, {});
         },
         false,
         0x101,
         {{"a", disputed}, {"b", disputed}},
         {"b signed that it has been up since"}},
        {"conflicting reroutings",
         covered,
         [](ScriptedFleet& fleet) {
             fleet["b"].is_dead = true;
             const auto first = fleet.dossier().receipts[0].entry;
             fleet.dossier().receipts.push_back(
                 {sign(agent::reroute(first, first->next[0], {agent::Leg{}}, fleet.time), fleet.key_of("a"))});
         },
         false,
         0x110,
         {{"a", tampering}, {"b", silent}},
         {"a signed conflicting reroutings"}},
        {"a forged receipt accuses nobody",
         line,
         [](ScriptedFleet& fleet) { ++fleet.dossier().receipts[1].entry.body.spent; },
         true,
         0x111,
         {},
         {"a receipt in the name of b was changed after it was signed"}},
        {"going home for no reason",
         line,
         [](ScriptedFleet& fleet) { fleet["a"].choice = {agent::Choice::Kind::go_home}; },
         false,
         0x1,
         {{"a", suspect}, {"b", not_reached}, {"c", not_reached}},
         {"nothing shows that it reached b and c"}},
        {"a detour that no program chose",
         line,
         [](ScriptedFleet& fleet) { fleet["b"].choice = {agent::Choice::Kind::go_to, {fleet.index_of("a")}}; },
         false,
         0x101,
         {{"b", tampering}},
         {"b sent the agent to a, though it has no program"}},
        {"a detour from a visit that does not count adds nothing",
         covered,
         [](ScriptedFleet& fleet) {
             fleet["b"].is_slow = true;
             fleet["b"].choice = {agent::Choice::Kind::go_to, {fleet.index_of("a")}};
         },
         true,
         0x111,
         {{"b", tampering}}},
        {"spending beyond the ceiling",
         std::string(line) + "\ncurrency = 1_000_000_000\nceiling = 1_000_000",
         lying("c", [](auto&, Draft& draft) { draft.entry.spent = 900'000'000, draft.entry.next[0].currency = 0; }),
         false,
         0x11,
         {{"c", tampering}},
         {"against a ceiling of 1000000"}},
        {"minting currency",
         line,
         lying("b", [](auto&, Draft& draft) { draft.entry.next[0].currency += 1000; }),
         false,
         0x1,
         b_caught,
         {"hands on currency that it lacks"}},
        {"a result that cannot be opened",
         cloned,
         [](ScriptedFleet& fleet) { fleet["b"].misseal = [](agent::Blob& sealed) { sealed.resize(9); }; },
         false,
         0x21,
         {{"b", tampering}},
         {"b tampered, so its result is left out"}},
        {"a result that is not whole entries",
         cloned,
         lying("b", [](ScriptedFleet& fleet, Draft& draft) { draft.findings.results[fleet.map("sizes")].pop_back(); }),
         false,
         0x21,
         {{"b", tampering}}},
        {"a result that is larger than its map",
         cloned,
         lying("b", [](ScriptedFleet& fleet, Draft& draft) { draft.findings.results[fleet.map("total")][0] = 1; }),
         false,
         0x21,
         {{"b", tampering}},
         {"go past its max_entries"}},
        {"sums saturate", line,
         lying("b",
               [](ScriptedFleet& fleet, Draft& draft) {
                   draft.findings.results[fleet.map("total")] = ScriptedFleet::counter(UINT64_MAX);
               }),
         true, UINT64_MAX},
        {"a replica that lies about its result",
         voted,
         lying("a", inflate),
         true,
         0x11,
         liar_outvoted,
         {"outvoted: a", "a differs from b and c on total at stage 1"}},
        {"a replica that lies about the carried state",
         voted,
         lying("a", [](ScriptedFleet& fleet,
                       Draft& draft) { draft.carried[fleet.map("hops")] = ScriptedFleet::counter(9); }),
         true,
         0x11,
         liar_outvoted,
         {"a differs from b and c on hops", "a+b+c -> [d]"}},
        {"a host that miscounts a vote",
         voted,
         [](ScriptedFleet& fleet) { fleet["d"].miscount = [](agent::State& state) { state.clear(); }; },
         false,
         0x1,
         {{"a", corroborated}, {"b", corroborated}, {"c", corroborated}, {"d", tampering}, {"e", not_reached}},
         {"d went on from a state that the vote of stage 1 did not give"}},
    };
}

const Suite dishonest_suite("answer: dishonest hosts", [] { return rows(dishonest_stories(), check); });

}  // namespace
}  // namespace weir::test::answers
