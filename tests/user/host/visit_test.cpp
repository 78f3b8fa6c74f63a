#include <algorithm>

#include "tests/user/host/inn.hpp"
#include "user/host/visit/arguments.hpp"
#include "vm/base/error.hpp"

namespace weir::test::visits {
namespace {

using Ending = agent::Findings::Ending;
using Reason = host::Recall::Reason;

agent::Bundle guest(const Fleet& fleet, std::string_view keys = {}) {
    return fleet.launch(
        fmt::format("itinerary = ['a', 'c']\nmay_visit = ['b']\n{}\n[maps.trip]\nrole = 'carried'", keys),
        guest_source);
}

Frames many_datagrams(size_t count) { return Frames(count, datagrams({60}).front()); }

void counts_sifts_and_carries() {
    const Fleet fleet;
    Inn inn(datagrams({90, 60, 70, 90}));
    const agent::Bundle first = guest(fleet, "set = { shortest = 70 }");
    const host::VisitResult result = inn.visit(first);
    expect_ending(result, Ending::stayed);
    expect_equal(result.findings.packets, 4U);
    expect_equal(counts_in(result.findings.results, first, "lengths"), "70=1 90=2");
    expect_equal(counts_in(result.findings.results, first, "trip"), "absent");
    expect_equal(counts_in(result.carried, first, "total"), "absent");

    const host::VisitResult later = inn.visit(passed_on(first, result, fleet));
    expect_equal(counts_in(later.findings.results, first, "total"), "0=4");
    expect_equal(counts_in(later.carried, first, "trip"), "0=8");
}

void tells_the_agent_where_it_is() {
    const Fleet fleet;
    Inn inn(datagrams({60, 60}));
    const agent::Bundle first = guest(fleet, "currency = 5000000");
    const host::VisitResult before = inn.visit(first);
    const host::VisitResult result = inn.visit(passed_on(first, before, fleet));
    const agent::MapImage& image = result.findings.results.at(index_of_map(first, "told"));
    expect_equal(image.size(), 4 + sizeof(host::visiting::Arguments), "the size of an entry");
    const auto told = load<host::visiting::Arguments>(&image[4]);
    expect_equal(std::string(told.host_name.data()), "c");
    expect_equal(told.previous_host, host::visiting::number_of_host("a"));
    expect(told.stage == 1 && told.stages == 2 && told.packets == 2 && told.secret == payload_part, "its situation");
    const uint64_t came_with = 5'000'000 - before.spent;
    expect(told.currency < came_with && told.currency > came_with - result.spent, "the currency before its luggage");
}

struct Decision {
    const char* name;
    const char* set;
    const char* next;
    uint64_t packets = 1;
    Ending ending = Ending::stayed;
};

constexpr Decision decisions[] = {
    {"goes on by its itinerary", "on_departure = 1", "c"},
    {"goes home", "on_departure = 2", "home"},
    {"makes a detour", "on_departure = 3, first = 'b'", "b"},
    {"clones itself", "on_departure = 3, first = 'b', second = 'c'", "b c"},
    {"moves on at once", "on_arrival = 1, on_departure = 2", "c", 0, Ending::moved_on},
    {"turns aside at once", "on_arrival = 3, first = 'b'", "b", 0, Ending::moved_on},
    {"names a host that it may not visit", "on_departure = 3, first = 'z'", "c", 1, Ending::failed},
    {"gives no choice at all", "on_departure = 77", "c", 1, Ending::failed},
};

void check_decision(const Decision& decision) {
    const agent::Bundle bundle = guest(Fleet(), fmt::format("set = {{ {} }}", decision.set));
    const host::VisitResult result = Inn(datagrams({60})).visit(bundle);
    expect_ending(result, decision.ending);
    expect_equal(result.findings.packets, decision.packets, "the count of packets");
    std::string next;
    for (const agent::Leg& leg : agent::legs_after(bundle.charter.body, bundle.to, result.choice))
        next += (next.empty() ? "" : " ") + (leg.is_home() ? "home" : bundle.charter->hosts[leg.host()].name);
    expect_equal(next, decision.next, "where it goes");
}

void knows_a_host_by_a_literal() {
    const Fleet fleet;
    Inn inn(datagrams({60}));
    const agent::Bundle first = guest(fleet, "set = { on_departure = 3, first = 'b' }");
    expect(inn.visit(passed_on(first, inn.visit(first), fleet)).choice.kind == agent::Choice::Kind::go_home,
           "home, from b");
}

void ends_after_its_packets() {
    const agent::Bundle bundle = guest(Fleet(), "stay = { packets = 1500 }");
    const host::VisitResult result = Inn(many_datagrams(3000)).visit(bundle);
    expect_ending(result, Ending::stayed);
    expect_equal(counts_in(result.findings.results, bundle, "total"), "0=1500");
}

void never_overspends() {
    const Fleet fleet;
    Inn inn(many_datagrams(3000));
    for (const uint64_t currency : {1, 300, 2'000, 20'000, 100'000}) {
        const agent::Bundle bundle = guest(fleet, fmt::format("currency = {0}\nceiling = {0}", currency));
        const host::VisitResult result = inn.visit(bundle);
        expect_ending(result, Ending::spent);
        expect(result.spent <= currency, "a bill within the currency");
        if (currency < 20'000) continue;
        const uint64_t ran = result.findings.packets - result.findings.skipped;
        expect_equal(counts_in(result.findings.results, bundle, "total"), fmt::format("0={}", ran));
        expect_equal(counts_in(result.carried, bundle, "trip"), fmt::format("0={}", ran));
    }
}

void bills_and_limits_bytes() {
    const agent::Bundle bundle = guest(Fleet());
    const Frames frames = datagrams({60, 61, 62, 63, 64, 65, 66, 67, 68, 69});
    const host::VisitResult whole = Inn(frames).visit(bundle);
    const host::VisitResult cut = Inn(frames, "max_bytes = 100").visit(bundle);
    size_t difference = 0;
    for (const auto& [map, image] : whole.findings.results)
        if (!cut.findings.results.contains(map)) difference += image.size();
    expect_equal(whole.spent - cut.spent, difference, "the price of what was left behind");
    expect_equal(std::ranges::count(cut.findings.left_behind, "lengths"), 1);
    expect_equal(counts_in(cut.carried, bundle, "trip"), "0=10");
}

void sends_events_within_the_limit() {
    const agent::Bundle bundle = guest(Fleet(), "set = { talks = 1 }");
    const uint32_t stream = index_of_map(bundle, "events");
    const auto events = Inn(datagrams({60, 70})).visit(bundle).findings.events.at(stream);
    expect(events == std::vector<agent::Blob>{{60, 0, 0, 0}, {70, 0, 0, 0}}, "both events, in order");

    const host::VisitResult cut = Inn(many_datagrams(1000), "max_bytes = 2000").visit(bundle);
    expect_equal(cut.findings.events.at(stream).size(), 125U, "the events that half of the bytes hold");
    expect_equal(cut.findings.lost_events, 875U);
    expect_equal(counts_in(cut.findings.results, bundle, "total"), "0=1000");
}

void resumes_from_each_checkpoint() {
    const agent::Bundle bundle = guest(Fleet(), "stay = '1m'");
    Inn inn(many_datagrams(20'000));
    const host::VisitResult whole = inn.visit(bundle);
    inn.checkpoint_interval = {};
    agent::Blob checkpoint;
    host::VisitResult result{.is_suspended = true};
    while (result.is_suspended) {
        host::Recall recall;
        inn.on_save = [&] { recall.request(Reason::suspended); };
        result = inn.visit(bundle, recall, checkpoint);
        if (result.is_suspended) checkpoint = inn.checkpoints.back();
    }
    expect(inn.checkpoints.size() > 2, "several checkpoints");
    expect_equal(counts_in(result.findings.results, bundle, "total"), "0=20000");
    expect_equal(result.spent, whole.spent, "the bill");
    // After a crash, what ran since the checkpoint is lost and runs again.
    inn.on_save = [] {};
    expect_equal(counts_in(inn.visit(bundle, {}, inn.checkpoints.front()).carried, bundle, "trip"), "0=20000");
}

void starts_afresh_under_another_policy() {
    const agent::Bundle bundle = guest(Fleet(), "stay = '1m'");
    Inn inn(many_datagrams(3000));
    inn.checkpoint_interval = {};
    const host::VisitResult whole = inn.visit(bundle);
    inn.welcome.policy.secret.parts |= port_part;
    const host::VisitResult again = inn.visit(bundle, {}, agent::Blob(inn.checkpoints.front()));
    expect_equal(counts_in(again.carried, bundle, "trip"), "0=3000");
    expect(again.spent > whole.spent, "both parts in the bill");
}

void is_recalled() {
    const agent::Bundle bundle = guest(Fleet(), "set = { on_departure = 3, first = 'b' }");
    for (const auto& [reason, ending] :
         {std::pair(Reason::evicted, Ending::evicted), {Reason::cancelled, Ending::cancelled}}) {
        host::Recall recall;
        recall.request(reason);
        recall.request(Reason::suspended);
        const host::VisitResult result = Inn(datagrams({60})).visit(bundle, recall);
        expect_ending(result, ending);
        expect(result.findings.packets == 0 && result.choice.hosts.empty(), "no stay, and no say in where it goes");
    }
}

void survives_a_bad_capture() {
    const agent::Bundle bundle = guest(Fleet());
    Inn inn({});
    const std::string whole = pcap_of(datagrams({60, 60, 60}));
    inn.folder.write("in.pcap", whole.substr(0, whole.size() - 5));
    const host::VisitResult cut = inn.visit(bundle);
    expect_ending(cut, Ending::failed);
    expect_equal(counts_in(cut.findings.results, bundle, "total"), "0=2");

    inn.folder.write("in.pcap", whole);
    inn.folder.run("gzip -c in.pcap > packed && mv packed in.pcap");
    expect_ending(inn.visit(bundle), Ending::stayed);
    std::filesystem::remove(inn.folder / "in.pcap");
    expect_contains(inn.visit(bundle).findings.objection.value().cause, "the capture tap");
}

void passes_on_the_hosts_own_fault() {
    Inn inn(many_datagrams(3000));
    inn.checkpoint_interval = {};
    inn.on_save = [] { throw Error("the store", "it is full"); };
    expect_error([&] { inn.visit(guest(Fleet())); }, "it is full");
}

void searches_where_the_owners_proofs_do_not_fit() {
    const agent::Bundle bundle = guest(Fleet());
    const std::string stricter = std::string(Inn::observer) + "secret = ['payload', 'ports']";
    expect_ending(Inn(datagrams({60}), {}, stricter).visit(bundle), Ending::stayed);
}

struct Refused {
    const char* name;
    const char* manifest;
    std::string_view policy;
    const char* cause;
};

constexpr Refused refusals[] = {
    {"refuses another hook", "", "hooks = ['tc']\nactions = ['observe']", "not among the policy's hooks"},
    {"refuses a costly program", "", "hooks = ['xdp']\nactions = ['observe']\nmax_instructions = 9",
     "max_instructions"},
    {"refuses other traffic", "traffic = 'uplink'", Inn::observer, "no traffic called uplink"},
    {"refuses a cabinet", "[maps.heard]\nrole = 'cabinet'", Inn::observer, "the cabinet heard"},
    {"refuses a meeting", "[maps.heard]\nrole = 'meeting'", Inn::observer, "meetings"},
    {"refuses messages", "[maps.heard]\nrole = 'outbox'", Inn::observer, "messages"},
};

void check_refusal(const Refused& refused) {
    const agent::Bundle bundle = guest(Fleet(), refused.manifest);
    Inn inn({}, {}, refused.policy);
    const host::VisitResult result = inn.visit(bundle);
    expect(result.is_refused && result.spent == 0, "a refusal");
    expect_contains(result.findings.objection->cause, refused.cause);
    const auto predicted = host::predict_refusal(bundle, inn.welcome, std::array{inn.traffic[0].offer}, 1);
    expect(agent::encode(predicted) == agent::encode(result.findings.objection), "the same from a prediction");
}

void screens_bundles() {
    const Fleet fleet;
    Inn inn(datagrams({60}));
    const agent::Bundle first = guest(fleet);
    const auto flaw_with = [&](std::string_view map, agent::MapImage image) {
        host::VisitResult result{.carried = {{index_of_map(first, map), std::move(image)}}};
        return inn.premises.screen(agent::Bundle::format.write(passed_on(first, result, fleet))).value_or("none");
    };
    expect_equal(flaw_with("trip", agent::MapImage(12)), "none");
    expect_contains(flaw_with("trip", agent::MapImage(13)), "not whole entries");
    expect_contains(flaw_with("trip", agent::MapImage(12, 1)), "max_entries");
    expect_contains(flaw_with("total", agent::MapImage(12)), "not carried");
    expect_contains(flaw_with(".rodata", {}), "not carried");
    expect_contains(inn.premises.screen(bytes_of(std::string_view("nonsense"))).value(), "the agent");
}

void reads_traffic() {
    const auto read = [](std::string_view text) {
        return host::traffic_from(Setting::parse(text, "host.toml"), "/etc");
    };
    const auto all = read("z.dev = 'eth0'\nout = { dev = 'eth0', direction = 'egress' }\nold.capture = 'in.pcap'");
    expect(all.at(0).offer.name == "z" && all[0].offer.is_live && !all[0].is_egress, "the first in the file first");
    expect(all.at(1).offer.hooks == at_tc && all.at(2).target == "/etc/in.pcap", "only tc on egress, and a whole path");
    expect_error([&] { read("a = { dev = 'eth0', capture = 'in.pcap' }"); }, "exactly one source");
    expect_error([&] { read("a.device = 'eth0'"); }, "host.toml:1");
}

const Suite visit_suite("user/host/visit", [] {
    Cases cases = {{"counts, sifts and carries", counts_sifts_and_carries},
                   {"tells the agent where it is", tells_the_agent_where_it_is},
                   {"knows a host by a literal", knows_a_host_by_a_literal},
                   {"ends after its packets", ends_after_its_packets},
                   {"never overspends", never_overspends},
                   {"bills and limits bytes", bills_and_limits_bytes},
                   {"sends events within the limit", sends_events_within_the_limit},
                   {"resumes from each checkpoint", resumes_from_each_checkpoint},
                   {"starts afresh under another policy", starts_afresh_under_another_policy},
                   {"is recalled", is_recalled},
                   {"survives a bad capture", survives_a_bad_capture},
                   {"passes on the host's own fault", passes_on_the_hosts_own_fault},
                   {"searches where the owner's proofs do not fit", searches_where_the_owners_proofs_do_not_fit},
                   {"screens bundles", screens_bundles},
                   {"reads traffic", reads_traffic}};
    for (const Cases& more : {rows(decisions, check_decision), rows(refusals, check_refusal)})
        cases.insert(cases.end(), more.begin(), more.end());
    return cases;
});

}  // namespace
}  // namespace weir::test::visits
