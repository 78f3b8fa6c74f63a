// What a dishonest host, owner or broker must not be able to do to the honest ones.

#include "tests/user/host/inn.hpp"
#include "tests/user/host/journey_checks.hpp"
#include "user/agent/route.hpp"

namespace weir::test::custody_dishonesty {
namespace {

using namespace std::chrono_literals;
using Status = host::Reply::Status;

const std::string only_a = R"(itinerary = ["a"])";
const std::string a_b_c = R"(itinerary = ["a", "b", "c"])";
const std::string voted = R"(itinerary = [{ vote = ["a", "b", "c"] }, "d"])";
constexpr std::string_view blameless = "no evidence of tampering";

std::string_view verdict_on(const agent::Answer& answer, const std::string& host) {
    return name_of(custody::standing_of(answer, host));
}

void expect_complete(Simulation& fleet, const agent::JourneyId& journey, Place place = Place::current()) {
    const agent::Answer answer = fleet.answer(journey);
    expect(answer.is_complete, "a complete answer, not:\n" + as_text(answer), place);
}

/// Lets `change` at each hand-over from one host to another.
void on_transfers(Simulation& fleet, const std::string& from, const std::function<bool(host::Transfer&)>& change) {
    fleet.censor = [&fleet, from, change](host::SignedLetter& letter) {
        auto* transfer = std::get_if<host::Transfer>(&letter.body.content);
        const bool is_onward = letter.signer == fleet.key(from) && letter->recipient != fleet.owner.public_key();
        return !transfer || !is_onward || change(*transfer);
    };
}

void a_harmless_rejection_accuses_nobody() {
    Simulation fleet;
    fleet["b"].settings.owners.clear();
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(4s);
    expect_equal(verdict_on(fleet.answer(journey), "a"), blameless);
    expect_equal(verdict_on(fleet.answer(journey), "b"), "denied access");
}

void a_provoked_rejection_is_disputed(void (*spoil)(host::Transfer&)) {
    Simulation fleet;
    on_transfers(fleet, "a", [&](host::Transfer& transfer) {
        if (agent::read_bundle(transfer.bundle, "it").to.stage == 1) spoil(transfer);
        return true;
    });
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(4s);
    expect_equal(verdict_on(fleet.answer(journey), "a"), "disputed");
}

void rejections_crowd_out_no_result() {
    Simulation fleet;
    const auto journey = fleet.send(a_b_c);
    for (int count = 0; count < 20; ++count, fleet.run_for(5ms))
        fleet.post(fleet.key("c"), fleet.key("b"), host::Transfer{{}, fleet.now, journey, fleet.owner.public_key()});
    fleet.run_for(4s);
    expect_equal(verdict_on(fleet.answer(journey), "b"), blameless);
    expect_equal(fleet.dossier(journey).statements.size(), 1U);
}

void an_answer_to_another_is_no_evidence() {
    Simulation fleet;
    const auto journey = fleet.send(a_b_c);
    fleet.run_for(4s);
    size_t forwarded = 0;
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (letter->recipient != fleet.key("c")) return true;
        ++forwarded;
        fleet.post(fleet.key("c"), fleet.owner.public_key(), letter->content);
        return false;
    };
    fleet.post(fleet.key("c"), fleet.key("b"), host::Inquiry{journey});
    fleet.run_for(1s);
    expect_equal(forwarded, 1U);
    expect_equal(fleet.dossier(journey).statements.size(), 0U);
}

void stale_replies_put_off_no_deadline() {
    Simulation fleet;
    std::optional<agent::Time> claimed;
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (letter->recipient != fleet.key("b")) return true;
        if (const auto* query = std::get_if<host::Query>(&letter->content)) {
            claimed = claimed.value_or(query->asked - 1s) + 1ms;
            fleet.post(letter->recipient, letter.signer, host::Reply{query->ticket, *claimed, Status::holding});
        }
        return false;
    };
    const auto journey = fleet.send(a_b_c + "\nexpires = \"10m\"");
    fleet.run_for(6min);
    expect_contains(fleet.story(journey), "a rerouted, a visited, c visited");
}

void one_round_draws_one_copy() {
    Simulation fleet;
    std::vector<host::Transfer> copies;
    on_transfers(fleet, "a", [&](const host::Transfer& transfer) { return copies.push_back(transfer), false; });
    fleet.send(a_b_c);
    fleet.run_for(1100ms);
    const host::Transfer first = copies.at(0);
    for (agent::Duration back = 50ms; back > 0ms; --back, fleet.run_for(2ms))
        fleet.post(fleet.key("b"), fleet.key("a"), host::Reply{first.ticket, first.asked - back, Status::unknown});
    expect_equal(copies.size(), 2U);
}

void an_early_ballot_closes_no_vote() {
    Simulation fleet({"a", "b", "c", "d"});
    fleet["a"].on_visit = [](const host::VisitStart& start, host::VisitResult& result) {
        set_hops(start.bundle.charter.body, result.carried, 1000);
    };
    // Ballots wait 17s. The honest ones are in queues, and come 16s and 19s after the liar's.
    for (const auto& [name, stay] : {std::pair("b", "16s"), std::pair("c", "19s")}) {
        fleet[name].settings.limits.visits = 1;
        fleet.send(fmt::format("itinerary = [\"{}\"]\nstay = \"{}\"", name, stay));
    }
    const auto journey = fleet.send(voted);
    fleet.run_for(1min);
    expect_complete(fleet, journey);
}

void a_bloated_ballot_blocks_no_vote() {
    Simulation fleet({"a", "b", "c", "d"});
    on_transfers(fleet, "a", [&](host::Transfer& transfer) {
        agent::Bundle bundle = agent::read_bundle(transfer.bundle, "a ballot");
        agent::Link& own = bundle.trail.back();
        if (own.entry->outcome != agent::Entry::Outcome::visited) return true;
        own.findings.resize(agent::max_bundle_size / 6 + 1);
        own.entry.body.findings = agent::digest_of_findings(own.findings);
        own.entry = agent::sign(own.entry.body, fleet.key_of("a"));
        transfer.ticket = host::ticket_for(own.entry.digest(), bundle.to);
        transfer.bundle = agent::Bundle::format.write(bundle);
        return true;
    });
    const auto journey = fleet.send(voted);
    fleet.run_for(2500ms);
    expect_contains(fleet.rejections(journey), "has more than a replica's share");
    expect_complete(fleet, journey);
}

void a_missing_detour_is_missed() {
    constexpr std::string_view steering_source = R"(
#include "weir_agent.h"
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, __u32); __type(value, __u64);
} totals SEC(".maps");
SEC("xdp") int count(struct xdp_md* context) { return bpf_map_lookup_elem(&totals, &(__u32){0}) ? XDP_PASS : XDP_PASS; }
WEIR_DEPARTURE(visit) { return WEIR_GO_ON; }
WEIR_LICENSE;
)";
    Simulation fleet;
    fleet.crash("b");
    fleet["a"].on_visit = [](auto&, host::VisitResult& result) {
        result.carried = {};
        result.choice = {agent::Choice::Kind::go_to, {1}};
    };
    const auto journey =
        fleet.send(fleet.pack(only_a + "\nmay_visit = [\"b\"]\nreport = \"each host\"", steering_source));
    fleet.run_for(2s);
    fleet.post(fleet.key("b"), fleet.owner.public_key(), host::Transfer{.journey = journey});
    fleet.run_for(10ms);
    expect_contains(as_text(fleet.answer(journey)), "incomplete, with 1 of 2 results");
}

/// Its items take far more memory than bytes, so it can be decoded only beside other bytes that add to the allowance.
template <class Item>
std::vector<Item> dense_list(const Item& item) {
    return std::vector<Item>((9 << 20) / (sizeof item - 2 * agent::encode(item).size()), item);
}

void no_homecoming_spoils_a_dossier() {
    Simulation fleet;
    const auto journey = fleet.send(a_b_c);
    agent::Bundle bundle = fleet.dossier(journey).sent;
    bundle.cargo.resize(3 << 20);
    bundle.trail[0].entry.body.gaps = dense_list(agent::Gap{});
    fleet.post_bundle(fleet.key("b"), fleet.owner.public_key(), bundle);
    fleet.run_for(4s);
    expect_equal(verdict_on(fleet.answer(journey), "b"), "tampering");
}

void no_receipt_spoils_a_returned_file() {
    Simulation fleet;
    const auto journey = fleet.send(a_b_c);
    agent::Entry entry{.journey = journey, .next = std::vector<agent::Handover>(agent::max_hosts)};
    for (; entry.spent < 50; ++entry.spent)
        fleet.post(fleet.key("b"), fleet.owner.public_key(), agent::Link{agent::sign(entry, fleet.key_of("b"))});
    fleet.run_for(10ms);
    const agent::Format& format = agent::Dossier::format;
    expect_equal(format.read<agent::Dossier>(format.write(fleet.dossier(journey)), "it").receipts.size(), 0U);
}

void evidence_is_held_to_what_the_agent_can_bring() {
    Simulation fleet;
    const auto room_after = [&](const agent::JourneyId& journey, uint64_t used) {
        agent::Bundle bundle = fleet.dossier(journey).sent;
        const auto send_home = [&] {
            bundle.state.salt = agent::random_nonce();
            fleet.post_bundle(fleet.key("b"), fleet.owner.public_key(), bundle);
            fleet.run_for(2ms);
        };
        for (uint32_t map = 0; map < 1000; ++map) bundle.state.maps[map];
        send_home();
        expect(fleet.desk_store.number("SELECT min(size) FROM evidence") > 50'000, "3 KB to count as what they take");
        fleet.desk_store.run("UPDATE evidence SET size = ? WHERE journey = ?", used, journey);
        send_home();
        return fleet.dossier(journey).homecomings.size() == 2;
    };
    const agent::Bundle small = fleet.packed(a_b_c), talkative = fleet.pack(a_b_c, visits::guest_source);
    expect(room_after(fleet.send(small), 63 << 20) && !room_after(fleet.send(small), 64 << 20), "64 MiB for counters");
    expect(room_after(fleet.send(talkative), 1000 << 20) && !room_after(fleet.send(talkative), 1 << 30),
           "1 GiB for events");
}

void no_charter_stops_a_host() {
    Simulation fleet;
    agent::Bundle packed = fleet.packed(only_a);
    agent::Charter charter = packed.charter.body;
    const auto maps = dense_list(agent::MapTerms{});
    charter.maps.insert(charter.maps.end(), maps.begin(), maps.end());
    packed.cargo.resize(3 << 20);
    charter.cargo = agent::digest_of_cargo(packed.cargo);
    fleet.send({agent::sign(charter, fleet.owner), packed.cargo});
    fleet.run_for(10ms);
    expect_equal(fleet["a"].stays.size(), 1U);
}

agent::SecretKey second_owner(Simulation& fleet, const std::string& host) {
    const auto bob = agent::SecretKey::generate();
    fleet[host].settings.owners[bob.public_key()] = {.name = "bob", .domain = "/", .messages = true};
    return bob;
}

void no_owner_fills_the_store() {
    Simulation fleet;
    const auto bob = second_owner(fleet, "a");
    fleet["a"].settings.limits.store = 1 << 20;
    // Bob takes each agent back, so only its charter stays.
    fleet.censor = [&](const host::SignedLetter& letter) {
        if (const auto* transfer = std::get_if<host::Transfer>(&letter->content); transfer)
            if (letter->recipient == bob.public_key())
                fleet.post(bob.public_key(), letter.signer, host::Reply{transfer->ticket, {}, Status::passed_on});
        return true;
    };
    agent::Bundle packed = fleet.packed(only_a);
    for (size_t padding = 1 << 18; padding >= 1 << 10; padding /= 4) {
        packed.charter.body.oracle.resize(padding);
        for (int count = 0; count < 5; ++count, fleet.run_for(1100ms)) fleet.send(packed, &bob);
    }
    packed.charter.body.oracle.resize(1 << 16);
    const auto journey = fleet.send({agent::sign(packed.charter.body, fleet.owner), packed.cargo});
    fleet.run_for(2s);
    expect_equal(fleet.story(journey), "a visited");
}

void no_owner_displaces_a_message() {
    Simulation fleet;
    const auto bob = second_owner(fleet, "b");
    fleet.send(R"(itinerary = [{ clone = ["a", "b"] }]
        stay = "1m")");
    fleet.run_for(1s);
    fleet.apply("a", fleet["a"].keeper->send_message(fleet["a"].stays.front().start.id, bytes_of("hello"), fleet.now));
    fleet.run_for(1s);
    for (uint8_t count = 0; count <= 64; ++count, fleet.run_for(2ms))
        fleet.post(fleet.key("a"), fleet.key("b"),
                   host::AgentMessage{{}, bob.public_key(), fleet.now + 1h, {count}, agent::Blob(1 << 20)});
    expect_equal(fleet["b"].keeper->take_messages(fleet["b"].stays.front().start.id).size(), 1U);
}

const Suite dishonesty_suite("custody: dishonesty", []() -> Cases {
    return {{"a harmless rejection", a_harmless_rejection_accuses_nobody},
            {"a rejection of a spoilt bundle",
             [] { a_provoked_rejection_is_disputed([](host::Transfer& transfer) { transfer.bundle.pop_back(); }); }},
            {"a rejection of a false owner",
             [] { a_provoked_rejection_is_disputed([](host::Transfer& transfer) { transfer.owner = {}; }); }},
            {"rejections that a third host provokes", rejections_crowd_out_no_result},
            {"a statement that was made to another", an_answer_to_another_is_no_evidence},
            {"replies that claim to be early", stale_replies_put_off_no_deadline},
            {"replies that ask for copies", one_round_draws_one_copy},
            {"a liar votes early", an_early_ballot_closes_no_vote},
            {"a liar bloats its ballot", a_bloated_ballot_blocks_no_vote},
            {"the host of a detour sends rubbish home", a_missing_detour_is_missed},
            {"a homecoming that is dear to decode", no_homecoming_spoils_a_dossier},
            {"receipts that are dear to decode", no_receipt_spoils_a_returned_file},
            {"a host sends far too much home", evidence_is_held_to_what_the_agent_can_bring},
            {"a charter that is dear to decode", no_charter_stops_a_host},
            {"an owner leaves large charters behind", no_owner_fills_the_store},
            {"an owner sends many messages", no_owner_displaces_a_message}};
});

}  // namespace
}  // namespace weir::test::custody_dishonesty
