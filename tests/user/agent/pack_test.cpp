// From manifests to bundles.
#include <fmt/format.h>

#include <linux/bpf.h>
#include <netinet/in.h>

#include <algorithm>

#include "tests/support/test.hpp"
#include "tests/user/agent/fixture.hpp"
#include "tools/fuzz/generate/numbers.hpp"
#include "user/agent/admit.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/limits.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/packing/means.hpp"
#include "user/agent/packing/numbers.hpp"
#include "user/agent/quantities.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test {
namespace {

const Fleet& packing_fleet() {
    static const Fleet fleet({"web1 web", "web2 web", "web3 web edge", "db1 db", "spare"});
    return fleet;
}

constexpr std::string_view varied_source = R"(
#include "weir_agent.h"

struct sample {
    __u64 packets;
    __u32 maxRtt, min_rtt;
    __s16 drift;
    __u16 port;
    __be32 peer;
    __u32 src_ip, src_packets;
    char name[8];
    __u8 digest[4];
    __u32 sizes[2];
    struct { __u8 flags; bool closed; } tcp;
    enum { one, two } which;
    union { __u32 a; __u16 b; } either;
    __u32 narrow : 3;
    __u64 last_seen;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH); __uint(max_entries, 2); __type(key, __be32); __type(value, struct sample);
} samples SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 4); __type(key, __u32); __type(value, __u64);
} ports SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, __u32); __type(value, __u64);
} letters SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } events SEC(".maps");

const volatile __u32 limit = 10;
__u64 budget = 5;

SEC("xdp") int look(struct xdp_md* context) {
    const __u32 key = 0;
    __u64* count = bpf_map_lookup_elem(&ports, &key);
    if (count) weir_count(count, limit + budget);
    return XDP_PASS;
}

SEC("xdp") int pry(struct xdp_md* context) {
    const __u32 key = 0;
    const __u8* letter = weir_peek_secret(weir_xdp_frame(context), 99, __u8);
    __u64* count = bpf_map_lookup_elem(&letters, &key);
    if (count && letter) weir_count(count, *letter);
    return XDP_PASS;
}

WEIR_DEPARTURE(visit) { return 0; }
WEIR_LICENSE;
)";

agent::Bundle pack_varied(std::string_view rest, std::string_view program = "look") {
    return packing_fleet().pack(fmt::format("program = \"agent.o:{}\"\nitinerary = \"web1\"\n{}", program, rest),
                                varied_source);
}

std::string terms_text(const agent::Bundle& bundle, std::string_view name) {
    const agent::MapTerms& map = *std::ranges::find(bundle.charter->maps, name, &agent::MapTerms::name);
    std::string text(agent::name_of(map.role));
    for (const agent::Field& field : map.numbers)
        text += fmt::format(" {}={}", field.name, agent::name_of(field.merge));
    return text;
}

void guesses_terms() {
    const agent::Bundle bundle = pack_varied("");
    expect_equal(terms_text(bundle, "samples"),
                 "result packets=sum maxRtt=max min_rtt=min drift=sum src_packets=sum sizes[0]=sum sizes[1]=sum "
                 "tcp.flags=bits tcp.closed=bits last_seen=latest");
    expect_equal(terms_text(bundle, "ports"), "result =sum");
    expect_equal(terms_text(bundle, ".data"), "result budget=latest");
    expect_equal(terms_text(bundle, ".rodata"), "local");
    expect_equal(terms_text(bundle, "events"), "result");
    expect(bundle.charter->permits.max_memory > 1024 * 2 * 64, "room for a large host's CPUs");
}

void takes_stated_terms() {
    const agent::Bundle bundle = pack_varied(R"(
        set = { limit = 7 }
        [permits]
        hold = ["ports"]
        [maps.samples]
        role = "carried"
        merge = { packets = "none", sizes = "max", "sizes[1]" = "min", tcp.closed = "first", port = "latest" }
        [maps.ports]
        merge = "max"
        entries = [{ key = 2, value = 9 }, { key = 1, value = 0 }, { key = 0, value = 3 }])");
    expect_equal(terms_text(bundle, "samples"),
                 "carried maxRtt=max min_rtt=min drift=sum port=latest src_packets=sum sizes[0]=max sizes[1]=min "
                 "tcp.flags=bits tcp.closed=first last_seen=latest");
    expect_equal(terms_text(bundle, "ports"), "result =max");
    const Policy& permits = bundle.charter->permits;
    expect(permits.held == Policy::Names{"ports"} && permits.hooks == at_xdp, "what is unsaid to be the least");

    const agent::Cargo cargo = agent::read_code(bundle.cargo, bundle.charter.body);
    const Maps& maps = *cargo.file.object.maps;
    expect_equal(load<uint32_t>(std::ranges::find(maps, ".rodata", &MapSpec::name)->data.data()), 7U);
    expect_equal(cargo.contents.size(), 1U);
    expect_equal(agent::hex(cargo.contents.begin()->second), "000000000300000000000000020000000900000000000000");
}

void proves_for_hosts() {
    const agent::Bundle bundle = pack_varied("may_visit = \"label:web\"");
    expect(!agent::flaw_in(bundle), "no flaw");
    expect_equal(bundle.charter->hosts.size(), 3U);
    const agent::Cargo code = agent::read_code(bundle.cargo, bundle.charter.body);
    expect_equal(code.file.object.programs.size(), 2U, "the number of programs");
    expect(!code.file.object.types && code.file.object.programs[0].program.origins.empty(), "no notes for a host");
    const ProofBook book = ProofBook::read(code.proofs, "proofs");
    const auto outcome =
        agent::admit_cargo(code, bundle.charter->maps, bundle.charter->permits, {.prover = book.replayer()});
    expect(std::holds_alternative<agent::Admitted>(outcome), "admission with no search");

    const agent::Cargo whole = agent::read_cargo(bundle.cargo, bundle.charter.body);
    const MapSpec& samples = *std::ranges::find(*whole.file.object.maps, "samples", &MapSpec::name);
    expect_equal(whole.file.object.types->plain(samples.value_type).name, "sample");
    const Program& program = whole.file.object.programs[0].program;
    expect_contains(whole.file.explain(program, {program.origin(program.slots.size() - 1), "why"}), "return XDP_PASS;");
    for (const SourceLine& line : *program.sources)
        expect(line.file.find('/') == line.file.npos && line.text.find("*letter") == line.text.npos,
               "no folder, and no line of a program that stayed behind");
}

void keeps_secrets_home() {
    expect(pack_varied("", "pry").charter->permits.held == Policy::Names{"letters"}, "a result to be asked for");
    for (const std::string_view role : {"carried", "cabinet", "outbox"})
        expect_error([&] { pack_varied(fmt::format("maps.letters.role = \"{}\"", role), "pry"); },
                     "secret can shape the map letters");
}

void counts_a_filters_matches() {
    const Scratch scratch;
    scratch.write("ports", "443\n");
    std::array<uint8_t, 60> frame{};
    frame[12] = 8, frame[14] = 0x45, frame[17] = 46, frame[23] = IPPROTO_TCP, frame[36] = 1, frame[46] = 0x50;
    for (const std::string_view hook : {"socket", "xdp"}) {
        scratch.write(
            "https.toml",
            fmt::format(
                "filter = 'ip and tcp port @ports and tcp[21] = 0'\nhook = '{}'\nitinerary = 'db1'\nstay = '1s'",
                hook));
        const auto bundle = std::get<agent::Bundle>(agent::pack(
            agent::read_manifest(scratch / "https.toml", packing_fleet().roster.body), packing_fleet().owner));
        expect_equal(terms_text(bundle, "matches"), "result packets=sum bytes=sum too_deep=sum");
        expect(bundle.charter->permits.actions == observes && bundle.charter->permits.held.empty(), "an observer");

        const agent::Cargo cargo = agent::read_code(bundle.cargo, bundle.charter.body);
        const auto admitted =
            std::get<agent::Admitted>(agent::admit_cargo(cargo, bundle.charter->maps, bundle.charter->permits));
        const auto maps = std::make_shared<MapStore>(admitted.clearance.maps());
        Instance instance(admitted.clearance.programs, maps, EngineKind::interpreter, {});
        for (const uint8_t port : {187, 188, 187}) {
            frame[37] = port;
            instance.run(0, {frame.data(), frame.size(), frame.size()});
        }
        const auto counts = load<std::array<uint64_t, 3>>(maps->named("matches")->values());
        expect_equal(fmt::to_string(fmt::join(counts, " ")), "2 120 0", hook);
    }
}

agent::Charter charter_of(std::string_view text) {
    const Setting settings = Setting::parse(fmt::format("program = 'a.o'\n{}", text), "m.toml");
    return agent::manifest_from(settings, "my first agent.toml", packing_fleet().roster.body, agent::Time()).charter;
}

void resolves_an_itinerary() {
    const agent::Charter charter = charter_of(R"(stay = { packets = 5 }
        itinerary = ["db1", "label:web", { vote = ["label:edge", "label:web"], standby = "spare", tolerance = "1.5%" },
                     { visit = "db1", standby = ["spare", "web1"] }, { clone = ["label:db", "web2"] }])");
    std::vector<std::string> stages;
    for (const agent::Stage& stage : charter.stages) {
        std::string& text = stages.emplace_back();
        for (const agent::HostIndex host : stage.hosts) text += charter.hosts[host].name;
        for (const agent::HostIndex host : stage.standbys) text += "/" + charter.hosts[host].name;
    }
    expect_equal(fmt::to_string(fmt::join(stages, " ")),
                 "db1 web1 web2 web3 web3web1web2/spare db1/spare/web1 db1web2");
    expect_equal(charter.stages[4].tolerance_ppm, 15'000U);
    expect_equal(charter.name, "my-first-agent");
    expect_equal(agent::duration_text(charter.expires.time_since_epoch()), "1d3h20m");
}

/// Each host spends its all, only a quorum of each vote goes on, and yet the last visit can pay.
void funds_the_worst_journey() {
    agent::Charter charter = charter_of(R"(stay = { packets = 100 }
        itinerary = ["db1", { vote = "label:web" }, "db1", { vote = "label:web" }, { clone = "label:web" }])");
    agent::fund(charter, {.packet = 50, .leaving = 1000});
    const uint64_t visit = 2 * (100 * 50 + 1000);
    expect_equal(charter.ceiling, 3 * visit);
    uint64_t currency = charter.currency;
    for (const agent::Stage& stage : charter.stages) {
        expect(currency / stage.hosts.size() >= visit, "enough for each visit");
        currency = (currency / stage.hosts.size() - visit) * stage.quorum();
    }

    agent::Charter vast = charter_of("stay = '29d'\nitinerary = { clone = 'label:web' }");
    agent::fund(vast, {.packet = UINT64_MAX, .leaving = UINT64_MAX, .chooses_route = true});
    expect(vast.currency == INT64_MAX && vast.ceiling == INT64_MAX, "no overflow");
    expect(vast.expires.time_since_epoch() < agent::max_lifetime, "a lifetime that hosts take");
    agent::Charter poor = charter_of("stay = '1s'\nitinerary = 'label:web'\ncurrency = 90");
    agent::fund(poor, {.packet = 1});
    expect(poor.currency == 90 && poor.ceiling == 90, "a ceiling within the currency");
}

void reads_durations() {
    for (const auto& [text, milliseconds] :
         {std::pair("250ms", 250), {"1.5s", 1500}, {"2 min", 120'000}, {"1h 30m", 5'400'000}, {"1 day", 86'400'000}})
        expect_equal(agent::parse_duration(text).value().count(), milliseconds, text);
    for (const char* text : {"", "10", "s", "-1s", "1,5s", "1.2.3s", "1e3s", "5M", "1s5", "99999999999d", "1 month"})
        expect(!agent::parse_duration(text), fmt::format("\"{}\" to be refused", text));
    for (traffic::Random random(1); random.below(200) != 0;) {
        const agent::Duration duration(random.next() >> random.between(24, 63));
        expect(agent::parse_duration(agent::duration_text(duration)) == duration, agent::duration_text(duration));
    }
}

const Suite pack_suite("agent packing", [] {
    return Cases{{"roles and merges are guessed", guesses_terms},
                 {"a manifest overrules the guesses", takes_stated_terms},
                 {"a host needs no search and no notes", proves_for_hosts},
                 {"what a secret shapes only goes home", keeps_secrets_home},
                 {"a filter counts its matches", counts_a_filters_matches},
                 {"names and labels become stages", resolves_an_itinerary},
                 {"the usual currency is enough", funds_the_worst_journey},
                 {"lengths of time", reads_durations}};
});

struct ManifestSlip {
    const char* name;
    const char* text;  ///< It starts on line 2.
    const char* error;
};

constexpr ManifestSlip route_slips[] = {
    {"a misspelt key", "itenerary = 'db1'", "m.toml:2: there is no key \"itenerary\"; did you mean \"itinerary\"?"},
    {"a misspelt host", "itinerary = [\n'db1',\n'wbe1']",
     "m.toml:4: the roster has no host \"wbe1\"; did you mean \"web1\"?"},
    {"a label for a name", "itinerary = ['web']", "write \"label:web\""},
    {"an unused label", "itinerary = 'label:cache'", "choose from db, edge, web"},
    {"no stage", "itinerary = []", "the itinerary is empty"},
    {"a list for a stage", "itinerary = [['web1', 'web2']]", "write { clone"},
    {"an even vote", "itinerary = { vote = ['web1', 'web2'] }", "odd number of hosts"},
    {"a host with two votes", "itinerary = { vote = ['web1', 'web1', 'web2'] }", "names \"web1\" twice"},
    {"a standby for itself", "itinerary = { vote = 'label:web', standby = 'web2' }", "web2 cannot stand by"},
    {"a stage after a clone", "itinerary = [{ clone = 'label:web' }, 'db1']", "no stage can follow"},
    {"a tolerance with no unit", "itinerary = { vote = 'label:web', tolerance = 0.01 }", "like \"1%\""},
    {"a stay with no unit", "itinerary = 'db1'\nstay = 10", "m.toml:3: stay needs its unit"},
    {"no stay at all", "itinerary = 'db1'\nstay = '0s'", "must be from 1ms to 30d"},
    {"too short a life", "itinerary = 'label:web'\nstay = '1h'\nexpires = '2h'", "m.toml:4: the stays come to 3h"},
    {"no currency", "itinerary = 'db1'\nstay = '1s'\ncurrency = 0", "could do nothing"},
    {"a key under a table", "itinerary = 'db1'\n[maps.flows]\nstay = '1s'", "move it above the first table"},
    {"a filter too", "filter = 'tcp'", "not both"},
};

/// These start on line 4.
constexpr ManifestSlip program_slips[] = {
    {"a misspelt map", "[maps.sampels]", "agent.toml:4: there is no map \"sampels\"; did you mean \"samples\"?"},
    {"a section without its dot", "[maps.data]", "write [maps.\".data\"]"},
    {"a misspelt field", "maps.samples.merge.pakcets = 'max'", "did you mean \"packets\"?"},
    {"carried constants", "maps.'.rodata'.role = 'carried'", "holds constants"},
    {"carried events", "maps.events.role = 'carried'", "carries events"},
    {"an entry outside an array", "maps.ports.entries = [{ key = 4 }]", "has no place for this entry"},
    {"one key twice", "maps.samples.entries = [{ key = '10.0.0.1' }, { key = '10.0.0.1' }]", "an earlier entry"},
    {"a value that does not fit", "maps.samples.entries = [{ key = 1, value = { port = 70000 } }]",
     "agent.toml:4: samples.value.port"},
    {"a misspelt variable", "set = { limt = 1 }", "has no global variable limt"},
    {"too few permits", "permits.helpers = []", "not among the policy's helpers"},
    {"the wrong hook", "hook = 'tc'", "look is a program for xdp"},
};

const Suite manifest_suite("agent manifests", [] {
    Cases cases =
        rows(route_slips, [](const ManifestSlip& slip) { expect_error([&] { charter_of(slip.text); }, slip.error); });
    for (const ManifestSlip& slip : program_slips)
        cases.push_back({slip.name, [=] { expect_error([&] { pack_varied(slip.text); }, slip.error); }});
    cases.push_back({"no choice of program", [] {
                         expect_error([] { packing_fleet().pack("itinerary = 'db1'", varied_source); },
                                      "write program = \"FILE:PROGRAM\"");
                     }});
    return cases;
});

/// What an owner could sign who did not use `pack`.
struct Contraband {
    const char* name;
    void (*change)(agent::Cargo& cargo, Maps& maps, agent::Charter& charter);
    const char* error;
};

constexpr Contraband contraband[] = {
    {"a ledger of its own",
     [](auto&, auto& maps, auto& charter) { charter.maps[1].name = maps[1].name = "weir.ledger"; }, "weir keeps"},
    {"two maps of one name",
     [](auto&, auto& maps, auto& charter) { charter.maps[1].name = maps[1].name = maps[2].name; }, "more than one map"},
    {"an escape in a name", [](auto& cargo, auto&, auto&) { cargo.file.object.programs[0].program.name = "\x1b[2J"; },
     "no readable one"},
    {"other sizes than the charter's", [](auto&, auto& maps, auto&) { maps[1].value_size = 16; },
     "not as the charter describes"},
    {"a map that the charter lacks", [](auto&, auto&, auto& charter) { charter.maps.pop_back(); },
     "not those of the charter"},
    {"more streams than a host keeps buffers for",
     [](auto&, auto& maps, auto& charter) {
         for (char letter = 'a'; letter <= 'q'; ++letter) {
             maps.push_back({{letter}, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4});
             charter.maps.push_back({.name = {letter}, .key_size = 4, .value_size = 4});
         }
     },
     "over 16 maps carry events"},
    {"a pinned map", [](auto&, auto& maps, auto&) { maps[1].pinned = true; }, "pinned"},
    {"a lock outside the value", [](auto&, auto& maps, auto&) { maps[1].lock_offset = UINT32_MAX; }, "its lock"},
    {"data beyond the value", [](auto&, auto& maps, auto&) { maps.back().data.resize(100); }, "does not fit"},
    {"an inner map for an array", [](auto&, auto& maps, auto&) { maps[1].inner = 99; }, "model for its members"},
    {"members for an array", [](auto&, auto& maps, auto&) { maps[1].members = {{0, "look"}}; },
     "member that is not there"},
    {"constants that travel", [](auto&, auto& maps, auto&) { maps[1].frozen = true; }, "holds constants"},
    {"a cabinet outside the store", [](auto&, auto&, auto& charter) { charter.maps[1].place = "../x"; },
     "names no place"},
    {"entries beyond an array", [](auto& cargo, auto&, auto&) { cargo.contents[1] = agent::Blob(12, 4); },
     "past its max_entries"},
    {"entries for no map", [](auto& cargo, auto&, auto&) { cargo.contents[99] = {}; }, "not there"},
    {"no program for packets", [](auto& cargo, auto&, auto&) { cargo.duties[0] = {agent::Duty::Kind::arrival}; },
     "out of its place"},
    {"a departure at tc", [](auto& cargo, auto&, auto&) { cargo.file.object.programs[1].program.hook = &tc_hook; },
     "does not fit its duty"},
    {"a hook of userland's",
     [](auto& cargo, auto&, auto&) { cargo.file.object.programs[0].program.hook = &memory_hook; }, "no hook"},
    {"sifting no map", [](auto& cargo, auto&, auto&) { cargo.duties[1] = {agent::Duty::Kind::sifting, 99}; },
     "cannot sift"},
    {"a tail call that nothing makes",
     [](auto& cargo, auto&, auto&) { cargo.duties[1] = {agent::Duty::Kind::tail_call}; }, "program array"},
};

const Suite cargo_suite("agent cargo", [] {
    const auto repacked = [](const auto& change) {
        static const agent::Bundle bundle = pack_varied("");
        agent::Charter charter = bundle.charter.body;
        agent::Cargo cargo = agent::read_cargo(bundle.cargo, charter);
        const auto maps = std::make_shared<Maps>(*cargo.file.object.maps);
        cargo.file.object.maps = maps;
        change(cargo, *maps, charter);
        return std::pair(agent::encode_cargo(cargo), charter);
    };
    Cases cases = rows(contraband, [=](const Contraband& row) {
        expect_error([&] { std::apply(agent::read_code, repacked(row.change)); }, row.error);
    });
    cases.push_back({"no instruction can be exempt from its bill", [=] {
                         const auto [bytes, charter] = repacked([](agent::Cargo& cargo, Maps&, agent::Charter&) {
                             for (Origin& origin : cargo.file.object.programs[0].program.origins)
                                 origin.is_added = true;
                         });
                         for (const auto read : {agent::read_code, agent::read_cargo})
                             expect(std::ranges::none_of(read(bytes, charter).file.object.programs[0].program.origins,
                                                         &Origin::is_added),
                                    "none");
                     }});
    return cases;
});

}  // namespace
}  // namespace weir::test
