// Whom a host takes in, how many, and what it lets them spend.

#include <algorithm>

#include "tests/support/test.hpp"
#include "tests/user/host/simulation.hpp"
#include "user/host/custody/operator.hpp"

namespace weir::test::custody_admission {
namespace {

using namespace std::chrono_literals;

const std::string only_a = R"(itinerary = ["a"])";
const std::string a_b_c = R"(itinerary = ["a", "b", "c"])";

/// It has b reject what a hands it.
struct Rejection {
    const char* name;
    const char* cause;
    void (*spoil)(Simulation&, host::SignedLetter&, agent::Bundle&);
};

const Rejection rejections[] = {
    {"altered programs", "programs are not those",
     [](auto&, auto&, agent::Bundle& bundle) { bundle.cargo.back() ^= 1; }},
    {"an altered manifest", "manifest was changed",
     [](auto&, auto&, agent::Bundle& bundle) { ++bundle.charter.body.ceiling; }},
    {"altered state", "state is not what was signed",
     [](auto&, auto&, agent::Bundle& bundle) { set_hops(bundle.charter.body, bundle.state.maps, 9); }},
    {"a trail cut short", "cut short", [](auto&, auto&, agent::Bundle& bundle) { bundle.trail.pop_back(); }},
    {"an earlier hop's bundle", "addressed to another host",
     [](Simulation& fleet, auto&, agent::Bundle& bundle) { bundle = fleet.dossier(bundle.journey()).sent; }},
    {"a replay by another host", "it is a replay",
     [](Simulation& fleet, host::SignedLetter& letter, auto&) { letter.signer = fleet.key("c"); }},
    {"a stranger's letter", "not in this host's roster",
     [](auto&, host::SignedLetter& letter, auto&) { letter.signer = agent::SecretKey::generate().public_key(); }},
    {"a false heading", "not the agent that its letter names",
     [](auto&, host::SignedLetter& letter, auto&) { std::get<host::Transfer>(letter.body.content).ticket[0] ^= 1; }},
    {"an expired agent", "it has expired", [](Simulation& fleet, auto&, auto&) { fleet.now += 25h; }},
    {"too large an agent", "limit of 100 bytes",
     [](Simulation& fleet, auto&, auto&) { fleet["b"].settings.limits.bundle = 100; }},
    {"a revoked host in the itinerary", "key for c that is revoked", [](Simulation& fleet, auto&, auto&) {
         agent::Roster roster = fleet.roster.body;
         roster.revoke(fleet.key("c"));
         fleet["b"].keeper->use(agent::issue(roster, fleet.owner), fleet.now);
     }}};

void is_rejected(const Rejection& row) {
    Simulation fleet;
    std::optional<host::SignedLetter> held;
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (letter->recipient != fleet.key("b")) return true;
        held = held.value_or(letter);
        return false;
    };
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(1100ms);
    auto& transfer = std::get<host::Transfer>(held.value().body.content);
    agent::Bundle bundle = agent::read_bundle(transfer.bundle, "the bundle");
    row.spoil(fleet, *held, bundle);
    transfer.bundle = agent::Bundle::format.write(bundle);
    fleet.censor = nullptr;
    fleet.post(held->signer, fleet.key("b"), transfer);
    fleet.censor = [&](const host::SignedLetter& letter) { return letter->recipient != fleet.key("b"); };
    fleet.run_for(10ms);
    expect_contains(fleet.rejections(journey), row.cause);
    expect_equal(fleet["b"].store->number("SELECT count(*) FROM holdings"), 0U);
}

const Suite rejection_suite("custody: rejections", [] { return rows(rejections, is_rejected); });

void goes_round_a_rejection_at_once() {
    Simulation fleet;
    fleet["b"].settings.owners.clear();
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(2100ms);
    expect_equal(fleet.story(journey), "a rerouted, a visited, c visited");
    expect_equal(fleet.rejections(journey), "b: its owner's key is not trusted here");
}

void passes_on_what_the_policy_refuses() {
    Simulation fleet;
    fleet["b"].on_visit = [](auto&, host::VisitResult& result) {
        result = {.is_refused = true, .findings = {.objection = {{"it may not drop packets"}}}};
    };
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(4s);
    expect_equal(fleet.story(journey), "a visited, b refused, c visited");
    expect_contains(as_text(fleet.answer(journey)), "it may not drop packets");
}

void refuses_too_long_a_life() {
    Simulation fleet;
    agent::Bundle packed = fleet.packed(only_a);
    packed.charter.body.expires += 31 * 24h;
    packed.charter = agent::sign(packed.charter.body, fleet.owner);
    const auto journey = fleet.send(packed);
    fleet.run_for(1s);
    expect_equal(fleet.rejections(journey), "a: it would live for over 30 days");
}

void takes_strangers_only_under_their_own_policy() {
    Simulation fleet;
    const auto stranger = agent::SecretKey::generate();
    const agent::Bundle packed = fleet.packed(only_a);
    fleet.send(packed, &stranger);
    fleet.run_for(10ms);
    expect_equal(std::get<host::Reply>(fleet.strays.at(0)->content).rejection.value()->text,
                 "its owner's key is not trusted here");
    fleet["a"].settings.anonymous = {.name = "anonymous", .domain = "/"};
    fleet.send(packed, &stranger);
    fleet.run_for(10ms);
    expect_equal(fleet["a"].stays.size(), 1U);
    expect_equal(fleet["a"].stays.front().start.welcome.name, "anonymous");
}

void gives_strangers_little() {
    Simulation fleet;
    const uint64_t changes = fleet["a"].store->number("SELECT total_changes()");
    for (uint8_t number = 0; number < 200; ++number) {
        const agent::PublicKey key{{number, 1}};
        const agent::Digest id{number};
        for (const auto& content : std::vector<host::Letter::Content>{
                 host::Transfer{id, fleet.now, id, key}, host::Transfer{id, fleet.now, id, fleet.owner.public_key()},
                 host::Query{id}, host::Reply{id}, host::Inquiry{id}, host::Cancellation{id, fleet.now + 1h},
                 host::AgentMessage{id, fleet.owner.public_key(), fleet.now + 1h}, host::Thanks{id}, agent::Link{}})
            fleet.post(key, fleet.key("a"), content);
    }
    fleet.run_for(1s);
    expect_equal(fleet.strays.size(), 32U);
    expect(fleet["a"].events.size() <= 33, "no flood in the log");
    expect_equal(fleet["a"].store->number("SELECT total_changes()"), changes);
}

size_t count_complete(Simulation& fleet) {
    return std::ranges::count_if(fleet.desk.journeys(),
                                 [&](auto& journey) { return fleet.answer(journey.id).is_complete; });
}

void puts_off_what_it_has_no_room_for(void (*limit)(host::HostLimits&)) {
    Simulation fleet;
    limit(fleet["a"].settings.limits);
    const agent::Bundle packed = fleet.packed(only_a);
    for (int count = 0; count < 6; ++count) fleet.send(packed);
    fleet.run_for(100ms);
    expect_equal(fleet["a"].stays.size(), 2U);
    expect_equal(std::ranges::count(fleet["a"].events, "busy"), 4);
    fleet.run_for(30s);
    expect_equal(count_complete(fleet), 6U);
}

void takes_owners_in_turn() {
    Simulation fleet;
    const auto bob = agent::SecretKey::generate();
    fleet["a"].settings.owners[bob.public_key()] = {.name = "bob", .domain = "/"};
    fleet["a"].settings.limits.visits = 2;
    const agent::Bundle packed = fleet.packed(only_a);
    for (int count = 0; count < 8; ++count) fleet.send(packed);
    fleet.send(packed, &bob);
    fleet.run_for(1100ms);
    expect_equal(fleet["a"].most_at_once, 2U);
    expect_equal(std::ranges::count(fleet["a"].stays, "bob", [](auto& stay) { return stay.start.welcome.name; }), 1);
}

void lets_partners_in_past_the_queue() {
    Simulation fleet;
    fleet["a"].settings.limits.visits = 2;
    for (int side = 0; side < 2; ++side)
        for (const char* place : {"north", "south", "east"})
            fleet.send(fmt::format("{}\n[maps.board]\nrole = \"meeting\"\nplace = \"{}\"", only_a, place));
    fleet.run_for(100ms);
    std::multiset<std::string> places;
    for (const auto& stay : fleet["a"].stays)
        for (const agent::MapTerms& map : stay.start.bundle.charter->maps) places.insert(map.place);
    expect(places.count("north") == 2 && places.count("south") == 2 && !places.contains("east"), "two pairs");
    fleet.run_for(1s);
    expect_equal(fleet["a"].stays.size(), 2U);
}

void loses_no_change_to_a_cabinet() {
    Simulation fleet;
    Simulation::Node& node = fleet["a"];
    node.settings.owners.begin()->second.writes_cabinets = {"notes"};
    node.settings.limits.cabinet = 3;
    node.on_visit = [&](auto&, host::VisitResult& result) {
        (result.cabinets["notes"] = node.keeper->read_cabinet("notes")).push_back(7);
    };
    const agent::Bundle packed = fleet.packed(only_a + "\n[maps.board]\nrole = \"cabinet\"\nplace = \"notes\"");
    for (int count = 0; count < 4; ++count) fleet.send(packed);
    fleet.run_for(5s);
    expect_equal(node.most_at_once, 1U);
    expect_equal(node.keeper->read_cabinet("notes").size(), 3U);
    expect_contains(as_text(fleet.answer(fleet.desk.find(""))), "limit of 3 bytes");
}

void overdraws_no_domain() {
    Simulation fleet;
    fleet["a"].settings.domains["alice"].instructions = 4500;
    const agent::Bundle packed = fleet.packed(only_a + "\ncurrency = 2000");
    for (int count = 0; count < 6; ++count) fleet.send(packed);
    fleet.run_for(1500ms);
    fleet.start("a");
    fleet.run_for(10s);
    expect_equal(fleet["a"].most_at_once, 2U);
    expect_equal(fleet["a"].store->number("SELECT spent FROM bills"), 4500U);
    expect_equal(fleet.unfinished(), 0U);
}

void holds_a_domain_to_its_memory() {
    Simulation fleet;
    fleet["a"].settings.domains["alice"].memory = 3 << 20;
    fleet["b"].settings.domains["alice"].memory = 1000;
    const agent::Bundle packed = fleet.packed(R"(itinerary = ["a", "b"])");
    for (int count = 0; count < 6; ++count) fleet.send(packed);
    fleet.run_for(5s);
    expect_equal(fleet["a"].most_at_once, 3U);
    expect_equal(fleet.story(fleet.desk.find("")), "a visited, b refused");
}

void revokes_those_that_are_here() {
    Simulation fleet;
    const auto bob = agent::SecretKey::generate();
    fleet["a"].settings.owners[bob.public_key()] = {.name = "bob", .domain = "/"};
    fleet["a"].settings.limits.visits = 1;
    const agent::Bundle packed = fleet.packed(a_b_c);
    for (int count = 0; count < 2; ++count) fleet.send(packed, &bob);
    fleet.run_for(100ms);
    fleet.change_roster([&](agent::Roster& roster) { roster.revoke(bob.public_key()); });
    fleet.run_for(100ms);
    size_t receipts = 0;
    for (const host::SignedLetter& letter : fleet.strays)
        if (const auto* receipt = std::get_if<agent::Link>(&letter->content))
            receipts += receipt->entry->outcome == agent::Entry::Outcome::recalled;
    expect_equal(receipts, 2U);
    fleet.send(packed, &bob);
    fleet.run_for(100ms);
    expect_equal(std::get<host::Reply>(fleet.strays.back()->content).rejection.value()->text,
                 "its owner's key is revoked");
    fleet["a"].keeper->sweep(fleet.now);
    expect_equal(fleet.unfinished(), 0U);
}

void refuses_an_older_roster() {
    Simulation fleet;
    const auto old = fleet.roster;
    fleet.change_roster([](agent::Roster& roster) { roster.remove("c"); });
    expect_error([&] { fleet["a"].keeper->use(old, fleet.now); }, "install the latest roster");
    fleet.roster = old;
    expect_error([&] { fleet.start("b"); }, "install the latest roster");
}

void serves_a_former_key() {
    Simulation fleet;
    const Scratch scratch;
    const auto reopen = [&](const agent::Keys& keys) {
        fleet.crash("b");
        fleet["b"].store.emplace(scratch / "b.db", keys);
        fleet.start("b");
    };
    reopen({fleet.key_of("b")});
    const agent::Bundle packed = fleet.packed(a_b_c);
    const auto early = fleet.send(packed);
    fleet.run_for(1200ms);
    const agent::Keys keys = agent::rotated({fleet.key_of("b")});
    fleet.change_roster([&](agent::Roster& roster) { roster.rotate("b", keys.current.public_key()); });
    reopen(keys);
    const auto late = fleet.send(packed), repacked = fleet.send(a_b_c);
    fleet.run_for(5s);
    for (const auto& journey : {early, late, repacked})
        expect_equal(fleet.story(journey), "a visited, b visited, c visited");
}

void keeps_its_store_private() {
    const Scratch scratch;
    const std::filesystem::path path = scratch / "store/host.db";
    const Descriptor lock = host::lock_store(path);
    expect_error([&] { host::lock_store(path); }, "another host is using this store");
    Simulation fleet;
    fleet.crash("a");
    fleet["a"].store.emplace(path, agent::Keys{fleet.key_of("a")});
    fleet.start("a");
    fleet.send(only_a);
    fleet.run_for(700ms);
    expect_equal(host::status_of(path).agents.at(0).spent, Simulation::cost / 2);
    expect_equal(scratch.run("find store -perm /077; grep -rlE 'WEIRAGNT|half way|totals' store").out, "");
    expect_error([&] { host::Store(path, {fleet.key_of("b")}); }, "it belongs to the key");
    fleet["a"].store->run_script("PRAGMA user_version = 2");
    expect_error([&] { host::status_of(path); }, "upgrade weir");
}

void opens_only_its_own_letters() {
    const auto sender = agent::SecretKey::generate(), recipient = agent::SecretKey::generate();
    const std::vector keys{agent::SecretKey::generate(), recipient};
    agent::Blob sealed = host::seal_letter({recipient.public_key(), host::Inquiry{}}, sender);
    host::SignedLetter letter = host::open_letter(sealed, keys).value();
    expect(letter.signer == sender.public_key(), "its sender");
    expect(!host::open_letter(sealed, std::vector{sender}), "nobody else to open it");
    const auto resealed = [&](const agent::PublicKey& to) {
        return host::Letter::format.write(to.seal(agent::encode(letter)));
    };
    expect(!host::open_letter(resealed(keys[0].public_key()), keys), "no letter that was passed on to another");
    letter.body.content = host::Cancellation{};
    expect(!host::open_letter(resealed(recipient.public_key()), keys), "no altered letter");
    sealed.pop_back();
    expect(!host::open_letter(sealed, keys), "no letter that is cut short");
}

void logs_text_as_text() {
    expect_equal(
        host::log_line({"rejected", {}, {{"cause", "a\"\n\x1b[2J\xff"}, {"spent", uint64_t{7}}}}, agent::Time(1500ms)),
        R"({"time":"1970-01-01T00:00:01.500Z","event":"rejected","cause":"a\"\\n\\x1b[2J\\xff","spent":7})"
        "\n");
}

const Suite admission_suite("custody: admission", []() -> Cases {
    return {{"a rejection is routed round at once", goes_round_a_rejection_at_once},
            {"what the policy refuses is passed on", passes_on_what_the_policy_refuses},
            {"too long a life", refuses_too_long_a_life},
            {"anonymous agents", takes_strangers_only_under_their_own_policy},
            {"a flood from strangers", gives_strangers_little},
            {"a full queue", [] { puts_off_what_it_has_no_room_for([](auto& limits) { limits.queue = 2; }); }},
            {"a full share", [] { puts_off_what_it_has_no_room_for([](auto& limits) { limits.share = 2; }); }},
            {"too high a rate", [] { puts_off_what_it_has_no_room_for([](auto& limits) { limits.arrivals = 2; }); }},
            {"owners take turns", takes_owners_in_turn},
            {"agents that wait to meet", lets_partners_in_past_the_queue},
            {"cabinets", loses_no_change_to_a_cabinet},
            {"a domain's instructions", overdraws_no_domain},
            {"a domain's memory", holds_a_domain_to_its_memory},
            {"revoking", revokes_those_that_are_here},
            {"a roster's rollback", refuses_an_older_roster},
            {"a rotated key", serves_a_former_key},
            {"the store", keeps_its_store_private},
            {"letters", opens_only_its_own_letters},
            {"the log", logs_text_as_text}};
});

}  // namespace
}  // namespace weir::test::custody_admission
