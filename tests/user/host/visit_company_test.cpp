// Cabinets, messages and meetings, and the agents of filters/agents/.

#include <future>

#include "tests/filters/frames.hpp"
#include "tests/user/host/inn.hpp"
#include "vm/base/error.hpp"

namespace weir::test::visits {
namespace {

constexpr auto stayed = agent::Findings::Ending::stayed;

Fleet usual_fleet() { return Fleet({"web1 web", "web2 web", "db1", "tap1", "tap2", "tap3", "escrow1", "escrow2"}); }

/// As `make filters` leaves it, but with that partner.
agent::Bundle shipped(const std::string& name, const Fleet& fleet, const agent::SecretKey& owner,
                      const agent::PublicKey& partner = {}, std::string_view wait = "10m") {
    const auto path =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "filters/agents" / (name + ".toml");
    std::string text = read_file(path);
    for (const auto& [from, to] :
         {std::pair<std::string, std::string>("weir:THE-PARTNERS-KEY", partner.text()), {"10m", std::string(wait)}})
        if (const size_t at = text.find(from); at != text.npos) text.replace(at, from.size(), to);
    auto packed = agent::pack(agent::manifest_from(Setting::parse(text, name), path, fleet.roster.body), owner);
    if (const auto* unfit = std::get_if<agent::Unfit>(&packed)) fail_test(unfit->explanation);
    return agent::launch(std::get<agent::Bundle>(packed), owner);
}

/// Each sender repeats one segment that many times.
Frames segments(std::initializer_list<std::pair<const char*, size_t>> senders, uint8_t flags = TH_SYN) {
    Frames frames;
    for (const auto& [sender, count] : senders) {
        const filters::Frame frame = filters::tcp_frame({.src = sender}, {flags});
        frames.insert(frames.end(), count, {frame.begin(), frame.end()});
    }
    return frames;
}

void retransmits_keeps_only_flows_that_do() {
    const Fleet fleet = usual_fleet();
    const agent::Bundle bundle = shipped("retransmits", fleet, fleet.owner);
    const host::VisitResult result = Inn(segments({{"10.0.0.1", 1}, {"10.0.0.2", 3}})).visit(bundle);
    const uint32_t streams = index_of_map(bundle, "streams");
    const auto entries = agent::entries_in(result.findings.results.at(streams), bundle.charter->maps[streams]);
    expect_equal(entries.size(), 1U, "the count of flows");
    expect_equal(load<filters::Flow>(entries[0].key.data()).text(), "10.0.0.2 40000 > 192.0.2.1 443 (6)");
    expect_equal(load<uint64_t>(&entries[0].value[8]), 2U, "its retransmissions");
}

void follow_goes_upstream_but_not_round() {
    const Fleet fleet = usual_fleet();
    const agent::Bundle at_db = shipped("follow", fleet, fleet.owner);
    const host::VisitResult first = Inn(segments({{"10.0.0.1", 2}, {"10.0.0.2", 3}, {"10.9.9.9", 1}})).visit(at_db);
    expect_ending(first, stayed);
    expect_equal(counts_in(first.findings.results, at_db, "heaviest"), "10.0.0.2=120");
    const agent::Bundle at_web = passed_on(at_db, first, fleet);
    expect_equal(at_web.charter->hosts[at_web.to.host()].name, "web2");
    expect(passed_on(at_web, Inn(segments({{"10.0.1.1", 1}})).visit(at_web), fleet).to.is_home(), "no return to db1");
}

void services_gives_replicas_one_answer() {
    const Fleet fleet = usual_fleet();
    const agent::Bundle bundle = shipped("services", fleet, fleet.owner);
    Frames frames = segments({{"10.0.0.1", 2}, {"10.0.0.2", 3}});
    frames.push_back(segments({{"10.0.0.1", 1}}, TH_SYN | TH_ACK).front());
    const agent::State one = Inn(frames).visit(bundle).findings.results;
    expect_equal(counts_in(one, bundle, "connections"), "443=5");
    expect(Inn(Frames(frames.rbegin(), frames.rend())).visit(bundle).findings.results == one, "the same in any order");
}

void newcomers_remembers_in_a_cabinet() {
    const Fleet fleet = usual_fleet();
    const agent::Bundle bundle = shipped("newcomers", fleet, fleet.owner);
    Inn inn(segments({{"10.0.0.1", 2}}), "reads_cabinets = ['clients']\nwrites_cabinets = ['clients']");
    const auto found = [&] { return counts_in(inn.visit(bundle).findings.results, bundle, "newcomers"); };
    expect_equal(found(), "10.0.0.1=2");
    inn.folder.write("in.pcap", pcap_of(segments({{"10.0.0.1", 1}, {"10.0.0.7", 1}})));
    inn.welcome.writes_cabinets.clear();
    for (int unwritten = 0; unwritten < 2; ++unwritten) expect_equal(found(), "10.0.0.7=1");

    inn.welcome.policy.secret.parts |= port_part;
    expect_contains(inn.visit(bundle).findings.objection.value().cause, "does not suit");
    std::swap(inn.welcome.reads_cabinets, inn.welcome.writes_cabinets);
    inn.welcome.policy.secret.parts = payload_part;
    expect_equal(found(), "10.0.0.1=1 10.0.0.7=1", "what one that may only write finds");
}

/// At its first meeting place, having seen that traffic at each of its own hosts.
agent::Bundle suspecting(const Fleet& fleet, const agent::SecretKey& owner, const agent::SecretKey& partner,
                         const Frames& frames, std::string_view wait = "10m") {
    agent::Bundle bundle = shipped("suspects", fleet, owner, partner.public_key(), wait);
    Inn own(frames);
    for (int visits = 0; visits < 2; ++visits) bundle = passed_on(bundle, own.visit(bundle), fleet);
    return bundle;
}

void suspects_meet_only_their_partner() {
    const Fleet fleet = usual_fleet();
    const auto other = agent::SecretKey::generate(), stranger = agent::SecretKey::generate();
    const Frames their_traffic = segments({{"10.0.0.1", 5}, {"10.0.0.2", 100}, {"10.0.0.3", 100}});
    const agent::Bundle ours = suspecting(fleet, fleet.owner, other, segments({{"10.0.0.1", 100}, {"10.0.0.2", 100}}));
    Inn escrow({}, "meets = true");
    escrow.traffic.clear();
    auto waiting = std::async(std::launch::async, [&] { return escrow.visit(ours); });

    const host::VisitResult intruded = escrow.visit(suspecting(fleet, stranger, fleet.owner, their_traffic, "50ms"));
    const host::VisitResult theirs = escrow.visit(suspecting(fleet, other, fleet.owner, their_traffic));
    const host::VisitResult outcome = waiting.get();
    expect_ending(intruded, agent::Findings::Ending::failed);
    expect_equal(counts_in(intruded.findings.results, ours, "common"), "");
    expect_ending(outcome, stayed);
    expect_equal(counts_in(outcome.findings.results, ours, "common"), "10.0.0.2=2");
    expect(theirs.findings.results == outcome.findings.results, "one outcome for both");
    expect(outcome.findings.met == std::vector{other.public_key()}, "the partner's name");
}

void a_rendezvous_is_resumed() {
    const Fleet fleet = usual_fleet();
    const auto other = agent::SecretKey::generate();
    const Frames traffic = segments({{"10.0.0.1", 100}});
    const agent::Bundle ours = suspecting(fleet, fleet.owner, other, traffic);
    const agent::Bundle theirs = suspecting(fleet, other, fleet.owner, traffic);
    Inn escrow({}, "meets = true");
    host::Recall recall;
    recall.request(host::Recall::Reason::suspended);
    expect(escrow.visit(ours, recall).is_suspended, "a suspension");
    const agent::Blob checkpoint = escrow.checkpoints.back();
    auto partner = std::async(std::launch::async, [&] { return escrow.visit(theirs); });
    expect_equal(counts_in(escrow.visit(ours, {}, checkpoint).findings.results, ours, "common"), "10.0.0.1=2");
    partner.get();
}

void a_rendezvous_is_checked_when_packed() {
    const Fleet fleet;
    const auto pack = [&](std::string_view itinerary, std::string_view at) {
        fleet.pack(fmt::format("itinerary = [{}]\nrendezvous = {{ partner = '{}', at = [{}] }}", itinerary,
                               fleet.key_of("a").public_key().text(), at));
    };
    expect_error([&] { pack("'a'", "'a', 'b', 'c'"); }, "at one host, or at two");
    expect_error([&] { pack("{ clone = ['a', 'b'] }", "'c'"); }, "no stage can follow");
    expect_error([&] { pack("'a'", "'c'"); }, "no map to meet with");
}

/// The second agent comes and goes while the first is at a checkpoint.
void meets_whoever_is_there() {
    const std::string_view manifest =
        "itinerary = ['a']\nmaps.heard.role = 'meeting'\nmaps.trip.role = 'carried'\n"
        "maps.heard.merge = 'sum'\nmaps.heard.entries = [{ key = 1, value = 5 }]";
    const Fleet one, other;
    const agent::Bundle first = one.launch(manifest, guest_source), second = other.launch(manifest, guest_source);
    Inn inn(Frames(2000, datagrams({60}).front()), "meets = true");
    expect_equal(counts_in(inn.visit(first).carried, first, "trip"), "0=7000", "its count alone");

    std::optional<host::VisitResult> passing;
    inn.checkpoint_interval = {};
    inn.on_save = [&] {
        if (inn.checkpoints.size() == 1) passing = inn.visit(second);
    };
    const host::VisitResult staying = inn.visit(first);
    for (const auto& result : {staying, passing.value()})
        expect_equal(counts_in(result.carried, first, "trip"), "0=12000");
    expect(staying.findings.met == std::vector{other.owner.public_key()}, "the other's owner");
}

void sends_and_hears_messages() {
    const agent::Bundle bundle = Fleet().launch(R"(itinerary = [{ clone = ["a", "b"] }]
                                                   maps.lengths.role = "outbox"
                                                   maps.heard.role = "inbox")",
                                                guest_source);
    Inn sender(datagrams({60, 60, 70}), "messages = true"), receiver({}, "messages = true");
    expect_equal(counts_in(sender.visit(bundle).findings.results, bundle, "lengths"), "absent");
    expect_equal(sender.sent.size(), 1U, "the count of messages");
    receiver.unread = {sender.sent[0], agent::Blob{1, 2, 3}, sender.sent[0]};
    expect_equal(counts_in(receiver.visit(bundle).findings.results, bundle, "trip"), "0=3000");
    expect(receiver.sent.empty(), "no message from an empty outbox");
}

const Suite visit_company_suite("user/host/visit-company", [] {
    return Cases{{"retransmits keeps only flows that do", retransmits_keeps_only_flows_that_do},
                 {"follow goes upstream, but not round", follow_goes_upstream_but_not_round},
                 {"services gives replicas one answer", services_gives_replicas_one_answer},
                 {"newcomers remembers in a cabinet", newcomers_remembers_in_a_cabinet},
                 {"suspects meet only their partner", suspects_meet_only_their_partner},
                 {"a rendezvous is resumed", a_rendezvous_is_resumed},
                 {"a rendezvous is checked when packed", a_rendezvous_is_checked_when_packed},
                 {"meets whoever is there", meets_whoever_is_there},
                 {"sends and hears messages", sends_and_hears_messages}};
});

}  // namespace
}  // namespace weir::test::visits
