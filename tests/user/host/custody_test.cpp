// Journeys through a simulated fleet, in good weather and bad.

#include <algorithm>

#include "tests/user/host/journey_checks.hpp"
#include "user/agent/chain.hpp"

namespace weir::test::custody {
namespace {

using namespace std::chrono_literals;
using Status = host::Reply::Status;

const std::string round_three = R"(itinerary = ["a", "b", "c"])";

void goes_there_and_back() {
    Simulation fleet;
    const auto journey = fleet.send(R"(itinerary = ["a", "b", "a"])");
    fleet.run_for(4s);
    expect_equal(fleet.story(journey), "a visited, a visited, b visited");
    expect_whole(fleet, journey, 3);
    expect_equal(hops_made(fleet, journey), 3U);
    expect_equal(fleet["a"].store->number("SELECT spent FROM bills"), 2 * Simulation::cost);
}

void needs_no_owner() {
    Simulation fleet;
    const auto journey = fleet.send(round_three);
    fleet.is_owner_away = true;
    fleet.run_for(72h);
    fleet.is_owner_away = false;
    fleet.run_for(1s);
    expect_equal(fleet.story(journey), "a visited, b visited, c visited");
    expect_whole(fleet, journey, 3);
}

void sends_again_when_the_owner_asks() {
    Simulation fleet;
    fleet.censor = [&](const host::SignedLetter& letter) { return letter->recipient != fleet.owner.public_key(); };
    const auto journey = fleet.send(R"(itinerary = ["a"]
        report = "each host")");
    fleet.is_owner_away = true;
    fleet.run_for(10h);
    fleet.censor = nullptr;
    fleet.is_owner_away = false;
    fleet.apply("", fleet.desk.inquire(journey, std::vector<agent::HostIndex>{0}, fleet.now));
    fleet.run_for(1s);
    expect_whole(fleet, journey, 1);
    expect(entry_by(fleet, journey, "a").sent_findings_home, "the result to come with the receipt");
}

void takes_back_a_host_that_was_given_up_on() {
    Simulation fleet;
    fleet.crash("b");
    const auto journey = fleet.send(round_three);
    fleet.run_for(8s);
    expect_equal(fleet.story(journey), "a visited");
    fleet.run_for(4s);
    expect_equal(fleet.story(journey), "a rerouted, a visited, c visited");
    expect(!fleet.answer(journey).is_complete, "an incomplete answer");
    fleet.start("b");
    fleet.run_for(5s);
    expect_equal(fleet.story(journey), "a rerouted, a visited, b visited, c repeated, c visited");
    expect_whole(fleet, journey, 3);
}

void survives_the_loss_of_a_store() {
    Simulation fleet;
    const auto journey = fleet.send(round_three);
    fleet.run_for(1500ms);
    fleet.crash("b");
    fleet["b"].store.emplace(":memory:", agent::Keys{fleet.key_of("b")});
    fleet.start("b");
    fleet.run_for(10s);
    expect_whole(fleet, journey, 3);
}

void survives_a_damaged_bundle() {
    Simulation fleet;
    const auto journey = fleet.send(round_three);
    fleet.run_for(1500ms);
    fleet["b"].store->run("UPDATE parcels SET encrypted = x'00' WHERE id IN (SELECT parcel FROM holdings)");
    fleet.run_for(10s);
    expect_equal(std::ranges::count(fleet["b"].events, "damaged"), 1);
    expect_whole(fleet, journey, 3);
}

void the_owner_guards_the_first_hop() {
    Simulation fleet;
    fleet.crash("a");
    const auto journey = fleet.send(round_three);
    fleet.run_for(12s);
    expect_equal(fleet.story(journey), "b visited, c visited, the owner rerouted");
}

void blames_nobody_for_its_own_absence() {
    Simulation fleet;
    fleet.censor = [&](const host::SignedLetter& letter) { return letter->recipient != fleet.key("b"); };
    const auto journey = fleet.send(round_three);
    fleet.run_for(6s);
    fleet.crash("a");
    fleet.is_owner_away = true;
    fleet.run_for(1h);
    fleet.censor = nullptr;
    fleet.start("a");
    fleet.run_for(5s);
    fleet.is_owner_away = false;
    fleet.run_for(1s);
    expect_whole(fleet, journey, 3);
    expect_equal(fleet.story(journey), "a visited, b visited, c visited");
}

void shows_up_a_false_claim_of_death() {
    Simulation fleet;
    std::vector<agent::Bundle> held;
    hold_back(fleet, "a", held);
    const auto journey = fleet.send(round_three);
    fleet.run_for(2s);
    fleet.crash("a");
    agent::Bundle bundle = held.at(0);
    const agent::Entry lie = agent::reroute(bundle.last_entry(), bundle.last_entry()->next[0],
                                            agent::legs_past(bundle.charter.body, bundle.to), fleet.now + 8s);
    bundle.to = lie.next[0].to;
    bundle.trail.push_back({agent::sign(lie, fleet.key_of("a"))});
    fleet.censor = nullptr;
    fleet.post_bundle(fleet.key("a"), fleet.key("c"), bundle);
    fleet.run_for(10s);
    fleet.apply(
        "", fleet.desk.inquire(journey, agent::progress_of(fleet.dossier(journey), fleet.now).worth_asking, fleet.now));
    fleet.run_for(1s);
    const auto statements = fleet.dossier(journey).statements;
    const auto own = std::ranges::find(statements, fleet.key("b"), &agent::Signed<agent::Statement>::signer);
    expect(own != statements.end() && own->body.kind == agent::Statement::Kind::never_seen &&
               own->body.up_since < lie.arrived,
           "b's word that it was up, and was sent nothing");
    const agent::Answer answer = fleet.answer(journey);
    expect(!answer.is_complete && standing_of(answer, "a") > agent::Standing::corroborated, as_text(answer));
}

void goes_round_a_host_that_holds_for_ever() {
    Simulation fleet;
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (letter->recipient != fleet.key("b")) return true;
        if (const auto* query = std::get_if<host::Query>(&letter->content))
            fleet.post(letter->recipient, letter.signer, host::Reply{query->ticket, query->asked, Status::holding});
        return false;
    };
    const auto journey = fleet.send(round_three + "\nexpires = \"10m\"");
    fleet.run_for(4min);
    expect_equal(fleet.story(journey), "a visited");
    fleet.run_for(2min);
    expect_contains(fleet.story(journey), "a rerouted, a visited");
    expect_contains(fleet.story(journey), "c visited");
}

void takes_no_old_reply_for_a_sign_of_life() {
    Simulation fleet;
    std::optional<host::SignedLetter> recorded;
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (letter.signer == fleet.key("b") && !recorded) recorded = letter;
        return true;
    };
    const auto journey = fleet.send(round_three);
    fleet.run_for(1500ms);
    fleet.crash("b");
    for (int second = 0; second < 20; ++second, fleet.run_for(1s))
        fleet.post(recorded->signer, recorded->body.recipient, recorded->body.content);
    expect_equal(fleet.story(journey), "a rerouted, a visited, c visited");
}

void holds_a_duplicator_to_the_ceiling() {
    Simulation fleet;
    std::vector<agent::Bundle> held;
    hold_back(fleet, "a", held);
    fleet["b"].on_visit = [](const host::VisitStart& start, host::VisitResult& result) {
        result.spent = start.allowance;
        result.choice = {agent::Choice::Kind::go_to, {start.bundle.to.host()}};
        if (start.bundle.to.path.size() > 3) result.choice.kind = agent::Choice::Kind::go_home;
    };
    const auto journey = fleet.send(R"(itinerary = ["a", "b"]
        currency = 1_000_000
        ceiling = 25_000)");
    fleet.run_for(2s);
    fleet.censor = nullptr;
    for (int copy = 0; copy < 10; ++copy)
        fleet.post_bundle(fleet.key("a"), fleet.key("b"),
                          resigned(held.at(0), fleet.key_of("a"), [&](agent::Entry& entry) {
                              entry.left += agent::Duration(copy);
                              if (copy % 2) entry.next[0].to = {0, {0, 1}};
                          }));
    fleet.run_for(30s);
    expect_equal(fleet["b"].store->number("SELECT spent FROM bills"), 25'000U);
    expect_contains(fleet.story(journey), "b repeated");
    expect_equal(name_of(standing_of(fleet.answer(journey), "a")), "tampering");
}

void clones_and_uses_each_standby_once() {
    Simulation fleet({"a", "b", "c", "d", "e", "f"});
    fleet.crash("b");
    fleet.crash("c");
    const auto journey = fleet.send(R"(itinerary = ["a", { clone = ["b", "c", "d"], standby = ["e", "f"] }])");
    fleet.run_for(15s);
    expect_equal(fleet.story(journey), "a rerouted, a rerouted, a visited, d visited, e visited, f visited");
    expect_whole(fleet, journey, 4);
}

void is_cancelled() {
    Simulation fleet;
    const auto running = fleet.send(round_three);
    fleet.run_for(1500ms);
    fleet.apply("", fleet.desk.cancel(running, fleet.now));
    fleet.run_for(100ms);
    expect_equal(fleet.story(running), "a visited, b visited");
    expect_equal(fleet.dossier(running).homecomings.size(), 1U);
    expect(fleet.desk.uncancelled(running).empty(), "every host to confirm");

    // A host that missed the cancellation hands it to one that had it first.
    fleet.censor = [&](const host::SignedLetter& letter) {
        return letter->recipient != fleet.key("a") || !std::holds_alternative<host::Cancellation>(letter->content);
    };
    const auto overtaken = fleet.send(round_three);
    fleet.apply("", fleet.desk.cancel(overtaken, fleet.now));
    fleet.run_for(2s);
    expect_equal(fleet.story(overtaken), "a visited, b recalled");
}

void is_cancelled_by_nobody_else() {
    Simulation fleet;
    const auto other = agent::SecretKey::generate().public_key();
    fleet["b"].settings.owners[other] = {.name = "bob", .domain = "/"};
    const auto journey = fleet.send(round_three);
    for (int turn = 0; turn < 8; ++turn, fleet.run_for(500ms))
        for (const auto& sender : {other, fleet.key("a")})
            fleet.post(sender, fleet.key("b"), host::Cancellation{journey, fleet.now + 1h});
    expect_whole(fleet, journey, 3);
}

void is_evicted() {
    Simulation fleet;
    fleet["a"].settings.limits.visits = 1;
    const agent::Bundle packed = fleet.packed(R"(itinerary = ["a", "b"]
        stay = "1m")");
    const auto running = fleet.send(packed), waiting = fleet.send(packed);
    fleet.run_for(1s);
    for (const auto& journey : {running, waiting}) host::recall_holdings(*fleet["a"].store, journey, "evicted");
    fleet.run_for(62s);
    expect_equal(fleet.story(running), "a visited, b visited");
    expect_equal(fleet.story(waiting), "a refused, b visited");
    expect_contains(as_text(fleet.answer(running)), "evict");
}

void comes_home_when_it_expires() {
    Simulation fleet;
    fleet["a"].settings.limits.visits = 1;
    fleet.send(R"(itinerary = ["a"]
        stay = "1h")");
    const auto journey = fleet.send(round_three + "\nexpires = \"10m\"\npatience = \"10m\"");
    fleet.run_for(11min);
    expect_equal(fleet.story(journey), "a recalled");
}

void resumes_after_a_restart() {
    Simulation fleet;
    const auto journey = fleet.send(R"(itinerary = ["a"]
        stay = "4s")");
    const agent::Time sent = fleet.now;
    fleet.run_for(3s);
    fleet.crash("a");
    fleet.run_for(2s);
    fleet.start("a");
    expect_equal(fleet["a"].stays.front().start.checkpoint.size(), std::string_view("half way").size());
    fleet.run_for(3s);
    const std::vector<agent::Gap> gaps = entry_by(fleet, journey, "a").gaps;
    expect(gaps.size() == 1 && gaps[0].from == sent + 2001ms && gaps[0].to == sent + 5s, "the gap from the checkpoint");
    expect_equal(fleet["a"].store->number("SELECT spent FROM bills"), Simulation::cost);
}

void drops_an_agent_that_keeps_crashing_the_host() {
    Simulation fleet;
    const agent::Bundle packed = fleet.packed(R"(itinerary = ["a", "b"])");
    const auto guilty = fleet.send(packed), innocent = fleet.send(packed);
    fleet.run_for(10ms);
    for (int stops = 0; stops < 10; ++stops) {
        fleet.stop("a");
        fleet.start("a");
    }
    uint32_t crashes = 0;
    for (; std::ranges::count(fleet["a"].stays, guilty, [](auto& stay) { return stay.start.bundle.journey(); });
         ++crashes)
        fleet.start("a");
    fleet.run_for(5s);
    expect_equal(crashes, host::Keeper::max_crashes);
    expect_equal(fleet.story(guilty), "a refused, b visited");
    expect_equal(fleet.story(innocent), "a visited, b visited");
}

void acknowledges_nothing_on_a_full_disk() {
    Simulation fleet;
    host::Store& store = *fleet["a"].store;
    store.run_script("PRAGMA max_page_count = 1");
    fleet.censor = [&](const host::SignedLetter& letter) {
        expect(letter.signer != fleet.key("a"), "no letter from a");
        return true;
    };
    agent::Bundle packed = fleet.packed(round_three);
    for (agent::MapTerms& map : packed.charter.body.maps) map.place.resize(5000, 'x');
    packed.charter = agent::sign(packed.charter.body, fleet.owner);
    const auto journey = fleet.send(packed);
    expect_error([&] { fleet.run_for(1s); }, "full");
    expect_equal(store.number("SELECT count(*) FROM journeys"), 0U);
    store.run_script("PRAGMA max_page_count = 1000000");
    fleet.censor = nullptr;
    fleet.run_for(10s);
    expect_equal(fleet.story(journey), "a visited, b visited, c visited");
}

/// Each makes one journey's row unreadable, at that point of its time at b.
struct Sticking {
    const char* name;
    agent::Duration after;
    const char* damage;
};

constexpr Sticking stickings[] = {{"while it runs", 1500ms, "UPDATE holdings SET gaps = x'ff'"},
                                  {"while it waits", 1500ms, "UPDATE holdings SET gaps = x'ff', state = 'waiting'"},
                                  {"once it is due to go", 1500ms, "UPDATE holdings SET gaps = x'ff', due = 0"},
                                  {"while it is guarded", 2500ms, "UPDATE guards SET leg = x'ff', due = 0"}};

void serves_others_while_one_is_stuck(const Sticking& row) {
    Simulation fleet;
    fleet.may_stick = true;
    const agent::Bundle packed = fleet.packed(round_three);
    fleet.send(packed);
    fleet.run_for(row.after);
    expect_equal(fleet["b"].store->run(row.damage), 1U);
    const auto other = fleet.send(packed);
    fleet.run_for(10s);
    expect_equal(fleet.story(other), "a visited, b visited, c visited");
    const auto times_stuck = std::ranges::count(fleet["b"].events, "stuck");
    expect(times_stuck > 0 && times_stuck < 20, "a few lines in the log");
}

const Suite sticking_suite("custody: one agent is stuck",
                           [] { return rows(stickings, serves_others_while_one_is_stuck); });

void undoes_only_the_part_that_fails() {
    Simulation fleet;
    host::Store& store = *fleet["a"].store;
    const host::Effects effects = host::take_step(store, fleet.now, [&](host::Step& step) {
        for (const char* name : {"before", "failing", "after"})
            step.attempt({}, [&] {
                store.remember(name, true);
                step.send({}, {}, host::Thanks{});
                if (name == std::string_view("failing")) throw std::bad_optional_access();
            });
    });
    expect(effects.letters.size() == 2 && !host::fact_in<bool>(store, "failing"), "nothing of that part");
    expect(host::fact_in<bool>(store, "before") && host::fact_in<bool>(store, "after"), "all of the others");
}

void forgets_old_journeys() {
    Simulation fleet;
    fleet.send(round_three);
    fleet.run_for(5s);
    fleet.is_owner_away = true;
    fleet.send(round_three);
    fleet.run_for(5s);
    const auto rows = [](host::Store& store) {
        return store.number(
            "SELECT (SELECT count(*) FROM parcels) + (SELECT count(*) FROM holdings) + (SELECT count(*) FROM arrivals)"
            " + (SELECT count(*) FROM guards) + (SELECT count(*) FROM outbox) + count(*) FROM journeys");
    };
    for (const char* name : {"a", "b", "c"}) {
        fleet[name].keeper->sweep(fleet.now + 30 * 24h);
        expect(rows(*fleet[name].store) != 0, "rows to outlast expiry");
        fleet[name].keeper->sweep(fleet.now + 32 * 24h);
        expect_equal(rows(*fleet[name].store), 0U);
    }
    fleet.desk.sweep(fleet.now + 400 * 24h);
    expect_equal(rows(fleet.desk_store), 0U);
}

void delivers_messages_once_and_again_after_a_crash() {
    Simulation fleet;
    fleet.weather.repetition = 1;
    const auto journey = fleet.send(R"(itinerary = [{ clone = ["a", "b"] }]
        stay = "1m")");
    fleet.run_for(1s);
    const auto visit_at = [&](const char* name) { return fleet[name].stays.front().start.id; };
    const auto taken = [&] { return fleet["b"].keeper->take_messages(visit_at("b")); };
    fleet.apply("a", fleet["a"].keeper->send_message(visit_at("a"), bytes_of("hello"), fleet.now));
    // This host is in the roster, and has no part in the journey.
    fleet.post(fleet.key("c"), fleet.key("b"),
               host::AgentMessage{journey, fleet.owner.public_key(), fleet.now + 1h, {}, {1, 2, 3}});
    fleet.run_for(1s);
    expect(taken() == std::vector<agent::Blob>{{'h', 'e', 'l', 'l', 'o'}} && taken().empty(), "the message, once");
    fleet.start("b");
    expect_equal(taken().size(), 1U);
    fleet["b"].keeper->save(visit_at("b"), bytes_of("with it"), 0, fleet.now);
    fleet.start("b");
    expect(taken().empty(), "no message that a checkpoint has");
}

/// Hosts are never down for as long as the patience, so nothing excuses a missing visit.
void loses_nothing_in_a_storm(unsigned seed) {
    const std::vector<std::string> names{"a", "b", "c", "d"};
    Simulation fleet(names, seed);
    fleet.weather = {.loss = 0.15, .repetition = 0.15, .longest_delay = 700ms};
    fleet["b"].settings.limits.queue = fleet["b"].settings.limits.share = 3;
    const std::pair<const char*, uint64_t> plans[] = {{R"(["a", "b", "c", "a"])", 4},
                                                      {R"(["d", { clone = ["a", "b", "c"] }])", 4},
                                                      {R"(["b", { vote = ["a", "b", "c"] }, "d"])", 3}};
    std::vector<std::pair<agent::JourneyId, uint64_t>> journeys;
    for (const auto& [itinerary, visits] : plans) {
        const agent::Bundle packed = fleet.packed(std::string("patience = \"2m\"\nitinerary = ") + itinerary);
        for (int count = 0; count < 2; ++count) journeys.emplace_back(fleet.send(packed), visits);
    }
    for (int turn = 0; turn < 12; ++turn) {
        const std::string& victim = names[fleet.random() % names.size()];
        fleet.run_for(agent::Duration(fleet.random() % 2000));
        fleet.crash(victim);
        fleet.run_for(agent::Duration(fleet.random() % 2000));
        fleet.start(victim);
    }
    fleet.run_for(1min);
    fleet.weather = {};
    fleet.run_for(1h);
    for (const auto& [journey, visits] : journeys) {
        const agent::Answer answer = fleet.answer(journey);
        expect(answer.is_intact && answer.is_settled, as_text(answer));
        expect_equal(answer.merged.packets, visits * Simulation::packets, as_text(answer));
    }
    expect_equal(fleet.unfinished(), 0U);
}

const Suite journeys("custody: journeys", []() -> Cases {
    return {{"A to B to A", goes_there_and_back},
            {"the owner is away throughout", needs_no_owner},
            {"what was lost is sent again when the owner asks", sends_again_when_the_owner_asks},
            {"a host that was given up on comes back", takes_back_a_host_that_was_given_up_on},
            {"a host loses its store", survives_the_loss_of_a_store},
            {"a disk damages a bundle", survives_a_damaged_bundle},
            {"the owner guards the first hop", the_owner_guards_the_first_hop},
            {"a guard that was down blames nobody", blames_nobody_for_its_own_absence},
            {"a false claim that a host was dead", shows_up_a_false_claim_of_death},
            {"a host says that it is holding for ever", goes_round_a_host_that_holds_for_ever},
            {"a broker plays back a reply", takes_no_old_reply_for_a_sign_of_life},
            {"a host duplicates an agent", holds_a_duplicator_to_the_ceiling},
            {"clones with standbys", clones_and_uses_each_standby_once},
            {"cancelling", is_cancelled},
            {"only the owner cancels", is_cancelled_by_nobody_else},
            {"evicting", is_evicted},
            {"expiring in the queue", comes_home_when_it_expires},
            {"a restart", resumes_after_a_restart},
            {"an agent that keeps crashing the host", drops_an_agent_that_keeps_crashing_the_host},
            {"a full disk", acknowledges_nothing_on_a_full_disk},
            {"a part of a step fails", undoes_only_the_part_that_fails},
            {"old rows", forgets_old_journeys},
            {"messages", delivers_messages_once_and_again_after_a_crash},
            {"loss, repetition, reordering and crashes", [] {
                 for (unsigned seed = 1; seed <= 3; ++seed) loses_nothing_in_a_storm(seed);
             }}};
});

}  // namespace
}  // namespace weir::test::custody
