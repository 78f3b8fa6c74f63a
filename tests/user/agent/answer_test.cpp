#include <nlohmann/json.hpp>

#include "tests/support/test.hpp"
#include "tests/user/agent/story.hpp"

namespace weir::test::answers {
namespace {

std::vector<Story> honest_stories() {
    using enum Standing;
    using Ending = agent::Findings::Ending;
    const Verdicts all_agree{{"a", corroborated}, {"b", corroborated}, {"c", corroborated}, {"e", not_reached}};
    return {
        {"three hosts in a row",
         line,
         {},
         true,
         0x111,
         {},
         {"complete, with 3 of 3 results over 273 packets", "80        3      102", "alarms: 3 events",
          "carried home from c", "a -> [b] -> c"}},
        {"a host that is visited twice counts twice", there_and_back, {}, true, 0x111},
        {"clones", cloned, {}, true, 0x31},
        {"results that go home from each host", std::string(line) + "\nreport = \"each host\"", {}, true, 0x111},
        {"replicas count once", voted, {}, true, 0x11, all_agree, {"a+b -> [d] -> home", "alarms: 2 events"}},
        {"a dead host",
         line,
         [](ScriptedFleet& fleet) { fleet["b"].is_dead = true; },
         false,
         0x101,
         {{"b", silent}},
         {"b was silent, by the word of a", "a -x b -> c"}},
        {"a standby", covered, [](ScriptedFleet& fleet) { fleet["b"].is_dead = true; }, true, 0x111, {{"b", silent}}},
        {"a host that comes back",
         line,
         [](ScriptedFleet& fleet) { fleet["b"].is_slow = true; },
         true,
         0x111,
         {{"b", late}},
         {"the carried state did not pass through b", "repeated"}},
        {"a host and its standby are not summed",
         covered,
         [](ScriptedFleet& fleet) { fleet["b"].is_slow = true; },
         true,
         0x111,
         {{"b", late}},
         {"superseded", "spent 578 of"}},
        {"a dead replica",
         voted,
         [](ScriptedFleet& fleet) { fleet["a"].is_dead = fleet["b"].is_dead = true; },
         true,
         0x11,
         {{"a", silent}, {"b", silent}, {"c", corroborated}, {"e", corroborated}}},
        {"a replica that refuses brings home no second state",
         R"(itinerary = ["d", { vote = ["a", "b", "c"] }])"
         "\n[oracle]\nanswer = \"sum(hops) == 2\"",
         [](ScriptedFleet& fleet) { fleet["a"].refuses = true; },
         true,
         0x11,
         {{"a", denied_access}, {"b", corroborated}, {"c", corroborated}},
         {"carried home from the vote of stage 2"}},
        {"a replica on another fork is not outvoted",
         R"(itinerary = ["d", "f", { vote = ["a", "b", "c"] }])",
         [](ScriptedFleet& fleet) {
             // Only what f passes on, once it has come back, reaches c.
             fleet["f"].is_slow = fleet["c"].is_dead = true;
             fleet["f"].meddle = [&fleet](Bundle&) { fleet["c"].is_dead = false; };
         },
         true,
         0x111,
         {{"a", corroborated}, {"b", corroborated}, {"c", disputed}, {"f", late}},
         {"c differs from a and b on hops at stage 3, but began from another carried state"}},
        {"too few replicas",
         voted,
         [](ScriptedFleet& fleet) { fleet["a"].is_dead = fleet["b"].is_dead = fleet["e"].is_dead = true; },
         false,
         0,
         {{"a", silent}, {"b", silent}, {"e", silent}},
         {"2 of a, b and c must agree, and 1 gave a whole result"}},
        {"a refusal is placed in the source",
         line,
         [](ScriptedFleet& fleet) { fleet["b"].refuses = true; },
         false,
         0x101,
         {{"b", denied_access}},
         {"b refused the agent: \"it may not use ring buffers; ask the operator\" at ", ".c:"}},
        {"an allowance that ran out",
         line,
         lying("b", [](auto&, Draft& draft) { draft.findings.ending = Ending::spent; }),
         false,
         0x111,
         {{"b", short_of_resources}},
         {"b ran out of its allowance"}},
        {"a withheld map",
         line,
         lying("b", [](auto&, Draft& draft) { draft.findings.withheld = {"sizes"}; }),
         false,
         0x111,
         {{"b", denied_access}},
         {"b withheld \"sizes\""}},
        {"a live stay that was cut short",
         line,
         lying("b", [](auto&, Draft& draft) { draft.findings.is_live = true; }),
         false,
         0x111,
         {{"b", short_of_resources}},
         {"of its 1s"}},
        {"a gap is shown",
         line,
         lying("b", [](ScriptedFleet& fleet,
                       Draft& draft) { draft.entry.gaps = {{fleet.time - std::chrono::seconds(2), fleet.time}}; }),
         true,
         0x111,
         {{"b", short_of_resources}},
         {"b was down for 2s"}},
        {"guards' stops are placed in the source",
         line,
         lying("b", [](auto&, Draft& draft) { draft.findings.stops = {{"count", 0, 7}}; }),
         true,
         0x111,
         {},
         {"guards:", ".c:"}},
    };
}

void meet_at_the_end(ScriptedFleet& fleet) {
    fleet.amend([](agent::Charter& charter) { charter.rendezvous.emplace(); });
}

std::vector<Story> oracle_stories() {
    using enum Standing;
    const auto with = [](const char* oracle) { return std::string(line) + "\n[oracle]\n" + oracle; };
    const auto asserting = [](const char* assertion) { return std::string(line) + "\n[assertions]\n" + assertion; };
    constexpr const char* two_places = R"(itinerary = ["a", { clone = ["b", "c"] }])";
    return {
        {"honest hosts meet it",
         with("ranges = { \"sum(total)\" = [1, 256] }\neach = \"sum(total) == visit.packets\"\n"
              "answer = [\"sum(total) == 273\", \"sum(hops) == 3\"]"),
         {},
         true,
         0x111},
        {"a range",
         with("ranges = { \"sum(total)\" = [1, 256] }"),
         lying("c", inflate),
         false,
         0x11,
         {{"c", suspect}},
         {"c gave an implausible result: sum(total) is 999, outside 1 to 256"}},
        {"a check of each host",
         with("each = \"sum(total) == visit.packets\""),
         lying("c", inflate),
         false,
         0x11,
         {{"c", suspect}},
         {"sum(total) = 999"}},
        {"leaving a map out is no escape",
         with("each = \"sum(total) > 0\""),
         lying("c", [](auto&, Draft& draft) { draft.findings.results.clear(); }),
         false,
         0x11,
         {{"c", suspect}}},
        {"a check of the answer",
         with("answer = \"sum(total) < 999\""),
         lying("c", inflate),
         false,
         999 + 0x11,
         {},
         {"the merged answer fails the manifest's check: sum(total) < 999 does not hold"}},
        {"assertions that hold", asserting("postcondition = \"sum(total) == visit.packets\""), {}, true, 0x111},
        {"a result that belies its assertion",
         asserting("postcondition = \"sum(total) == visit.packets\""),
         lying("c", inflate),
         false,
         0x11,
         {{"c", tampering}},
         {"c misreported the postcondition at manifest:"}},
        {"a probe that is left out",
         asserting("probe = \"sum(total)\""),
         lying("c", [](auto&, Draft& draft) { draft.findings.testimony = {}; }),
         false,
         0x11,
         {{"c", tampering}},
         {"c left out the probe"}},
        {"an assertion that an honest host fails",
         asserting("postcondition = \"sum(total) < 100\""),
         {},
         false,
         0x11,
         {{"c", suspect}},
         {"c failed the postcondition"}},
        {"a carried state that came bad",
         asserting("precondition = \"sum(hops) < 5\""),
         lying("b", [](ScriptedFleet& fleet,
                       Draft& draft) { draft.carried[fleet.map("hops")] = ScriptedFleet::counter(9); }),
         false,
         0x11,
         {{"b", disputed}, {"c", disputed}},
         {"b passed on a state that, by the word of c, fails"}},
        {"too cheap to have run",
         line,
         lying("c", [](auto&, Draft& draft) { draft.entry.spent = 1; }),
         false,
         0x11,
         {{"c", suspect}},
         {"too little to have run them"}},
        {"dearer than was proven",
         std::string(line) + "\ncurrency = 1_000_000_000\nceiling = 1_000_000_000",
         lying("c", [](auto&, Draft& draft) { draft.entry.spent = 900'000'000, draft.entry.next[0].currency = 0; }),
         true,
         0x111,
         {{"c", suspect}},
         {"none of which can cost over"}},
        {"a visit that took too long",
         line,
         lying("c", [](auto&, Draft& draft) { draft.entry.left += std::chrono::hours(1); }),
         true,
         0x111,
         {{"c", late}},
         {"c kept the agent for 1h"}},
        {"a rendezvous at two hosts counts once",
         two_places,
         meet_at_the_end,
         true,
         0x11,
         {{"b", corroborated}, {"c", corroborated}}},
        {"a detour from a rendezvous is checked like any stay",
         R"(itinerary = ["a", "b"]
            oracle.each = "sum(total) == visit.packets")",
         [](ScriptedFleet& fleet) {
             meet_at_the_end(fleet);
             fleet["b"].choice = {agent::Choice::Kind::go_to, {fleet.index_of("a")}};
             fleet["a"].lie = [&fleet](Draft& draft) {
                 if (draft.entry.leg.stage == 1) inflate(fleet, draft);
             };
         },
         false,
         0x1,
         {{"a", suspect}, {"b", tampering}}},
        {"a rendezvous whose outcomes differ",
         two_places,
         [](ScriptedFleet& fleet) { meet_at_the_end(fleet), lying("b", inflate)(fleet); },
         false,
         0x1,
         {{"b", disputed}, {"c", disputed}},
         {"2 of b and c must agree, and they do not"}},
    };
}

void hostile_text_stays_text() {
    ScriptedFleet fleet(line);
    const std::string hostile = "\x1b[2J\nc  no evidence\xff" + std::string(100'000, 'x');
    fleet["b"].lie = [&](Draft& draft) {
        draft.findings.ending = agent::Findings::Ending::failed;
        draft.findings.objection = {hostile, hostile, hostile, UINT32_MAX};
        draft.findings.stops.assign(100, {"count", UINT32_MAX, 1});
        draft.findings.events[fleet.map("alarms")].assign(100, agent::Blob(10'000, 0x1b));
    };
    const Answer answer = fleet.answer();
    const std::string text = as_text(answer);
    expect(text.find('\x1b') == text.npos && text.find("\nc  no") == text.npos, "no control character");
    expect(text.size() < 16'000, "a short report");
    expect(nlohmann::json::accept(as_json(answer)), "sound JSON");
}

void without_the_key() {
    ScriptedFleet fleet(voted);
    fleet["a"].lie = [&](Draft& draft) { inflate(fleet, draft); };
    agent::Dossier& dossier = fleet.dossier();
    const Answer answer = agent::answer_from(dossier, nullptr, fleet.time);
    expect(answer.is_complete && answer.is_intact && answer.merged.maps.empty(), "a sound chain, and no results");
    expect_contains(as_text(answer), "Its signatures and its chain hold");
    expect_error([&] { agent::answer_from(dossier, &fleet.key_of("a")); }, "its results are sealed to weir:");
    ++dossier.receipts[0].entry.signature[0];
    expect(!agent::answer_from(dossier, nullptr).is_intact, "a bad signature to be found");
    ++dossier.sent.charter.body.currency;
    expect_error([&] { agent::answer_from(dossier, nullptr); }, "its manifest was changed");
}

void json_has_each_part() {
    ScriptedFleet fleet(line);
    fleet["b"].is_dead = true;
    const auto json = nlohmann::json::parse(as_json(fleet.answer()));
    expect_equal(json["maps"]["sizes"].dump(), R"([{"key":80,"value":{"largest":102,"packets":2}}])");
    expect_equal(json["events"]["alarms"].dump(), R"([{"value":{"code":0}},{"value":{"code":2}}])");
    expect_equal(json["carried"].dump(), R"([{"from":"c","maps":{"hops":[{"key":0,"value":2}]}}])");
    expect_equal(json["hosts"][1]["verdict"].dump(), R"("silent")");
    expect_equal(json["entries"][2]["outcome"].dump(), R"("rerouted")");
    expect_equal(json["entries"][3]["result"]["maps"]["total"].dump(), R"([{"key":0,"value":256}])");
}

void waiting_ends_when_all_is_heard() {
    ScriptedFleet fleet(line);
    const agent::Dossier& all = fleet.dossier();
    agent::Dossier heard{all.sent};
    for (const agent::HostIndex holder : {0, 1, 2, 2}) {
        const agent::Progress progress = progress_of(heard, fleet.time);
        expect(!progress.is_settled && progress.worth_asking == std::vector{holder}, "the holder to be asked");
        expect(!fleet.answer(heard).is_complete, "an incomplete answer");
        if (heard.receipts.size() < 3) heard.receipts.push_back(all.receipts[heard.receipts.size()]);
    }
    expect(progress_of(heard, fleet.charter().expires + std::chrono::days(1)).is_settled, "no wait after expiry");
    expect(agent::progress_of({all.sent, all.homecomings}, fleet.time).is_settled,
           "no wait for receipts that add nothing");
}

void a_forgery_cannot_end_the_wait() {
    ScriptedFleet fleet(cloned);
    agent::Dossier& dossier = fleet.dossier();
    dossier.homecomings.pop_back();
    dossier.receipts.back().entry.body.next.clear();
    expect(!progress_of(dossier, fleet.time).is_settled, "d to be awaited");
    expect_equal(name_of(fleet.answer().hosts[3].standing), "awaited");
    fleet.time += std::chrono::hours(1);
    expect_equal(name_of(fleet.answer().hosts[3].standing), "silent");
}

void the_oracle_is_sealed_and_checked() {
    const auto pack = [](const char* oracle) { return ScriptedFleet(std::string(line) + "\n[oracle]\n" + oracle); };
    const agent::Blob charter = encode(pack("each = \"sum(total) < 12345\"").charter());
    expect(std::ranges::search(charter, bytes_of("12345")).empty(), "hosts to be unable to read it");
    expect_error([&] { pack("each = \"sum(hops) > 0\""); }, "the owner is not told sum(hops)");
    expect_error([&] { pack("each = \"visit.luggage > 0\""); }, "agent.toml:5");
    expect_error([&] { pack("answer = \"sum(totals) > 0\""); }, "total");
    expect_error([&] { pack("ranges = { \"sum(total)\" = [5, 1] }"); }, "its lowest value and then its highest");
}

const Suite honest_suite("answer: honest hosts", [] { return rows(honest_stories(), check); });
const Suite oracle_suite("answer: the oracle", [] { return rows(oracle_stories(), check); });
const Suite suite("answer", [] {
    return Cases{{"hostile text stays text", hostile_text_stays_text},
                 {"without the key", without_the_key},
                 {"JSON has each part", json_has_each_part},
                 {"waiting ends when all is heard", waiting_ends_when_all_is_heard},
                 {"a forgery cannot end the wait", a_forgery_cannot_end_the_wait},
                 {"the oracle is sealed, and checked when it is packed", the_oracle_is_sealed_and_checked}};
});

}  // namespace
}  // namespace weir::test::answers
