// Assertions at real hosts, and at doubles that take a real visit and then misbehave.
#include "tests/user/attach/site.hpp"
#include "tests/user/host/inn.hpp"
#include "user/agent/assertions/evaluation.hpp"

namespace weir::test::visits {
namespace asserting {
namespace {

constexpr std::string_view source = R"(
#include "weir_agent.h"
#include "weir_assert.h"

struct size { __u64 packets, bytes; };
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 8); __type(key, __u32); __type(value, struct size); }
    sizes SEC(".maps"), common SEC(".maps"), letters SEC(".maps");
__u64 seen;
const volatile __u64 needed;
const volatile bool peeks;

static __always_inline void add(void* map, __u32 key, __u64 length) {
    struct size* size = weir_find_or_add(map, &key, &(struct size){0});
    if (size) weir_count(&size->packets, 1), weir_count(&size->bytes, length);
}

SEC("xdp") int measure(struct xdp_md* context) {
    const __u32 length = context->data_end - context->data;
    weir_assert(length != 99, length);
    weir_count(&seen, 1);
    add(&sizes, length, length);
    add(&common, length, length);
    __u8 letter;
    if (peeks && weir_read_secret(weir_xdp_frame(context), 42, &letter, 1)) {
        weir_assert_secret(letter == 0, letter);
        add(&letters, letter, 1);
    }
    return XDP_PASS;
}

WEIR_ARRIVAL(visit) { return weir_profile(visit->allowance >= needed, needed) ? WEIR_STAY : WEIR_GO_ON; }
WEIR_SIFT(common, length, size) { return size->packets > 1; }
WEIR_LICENSE;
)";

constexpr std::string_view every_kind = R"m(itinerary = ["a", "b"]
maps.".bss".role = "carried"
[assertions]
precondition = "seen % 3 == 0"
invariant = "all(sizes: bytes == key * packets)"
assert = "all(common: bytes == key * packets)"
postcondition = ["sum(sizes.packets) == seen - old(seen) == visit.runs", "max(sizes.key) < 90 unless visit.packets > 3"]
profile = "visit.stay >= 1s"
probe = "sum(sizes.bytes)"
)m";

std::vector<agent::Ruling> rulings_on(const agent::Bundle& bundle, const agent::Findings& findings) {
    const agent::Charter& charter = bundle.charter.body;
    const auto received = agent::decode<agent::Findings>(agent::encode(findings), "the findings");
    return agent::review_assertions(charter, agent::read_cargo(bundle.cargo, charter), received);
}

/// A line for each that did not simply hold.
std::string complaints(const agent::Bundle& bundle, const agent::Findings& findings) {
    std::string lines;
    for (const agent::Ruling& one : rulings_on(bundle, findings))
        if (one.outcome != agent::Ruling::Outcome::held)
            lines += fmt::format("{} {}: {}\n", name_of(one.kind), name_of(one.outcome), one.detail);
    return lines;
}

void an_honest_host_reports_on_each() {
    const agent::Bundle bundle = Fleet().launch(every_kind, source);
    Frames frames = datagrams({60, 60, 70});
    Inn inn(frames);
    inn.checkpoint_interval = {};
    const agent::Findings findings = inn.visit(bundle).findings;
    expect_equal(complaints(bundle, findings), "");
    const std::vector<agent::Ruling> rulings = rulings_on(bundle, findings);
    expect_equal(rulings.size(), 10U);
    expect_contains(rulings[6].detail, "190, after 3 packets and ");
    expect_contains(rulings[6].detail, agent::short_hex(bundle.charter->cargo));
}

void failures_come_home_with_their_values() {
    const agent::Bundle bundle = Fleet().launch(every_kind, source);
    expect_equal(complaints(bundle, Inn(datagrams({99, 99})).visit(bundle).findings),
                 "postcondition failed: on departure: max(sizes.key) = 99, visit.packets = 2\n"
                 "assert failed: failed 2 times, first with length=99\n");
    expect_equal(complaints(bundle, Inn(datagrams({91, 91, 91, 91})).visit(bundle).findings),
                 "postcondition unknown: waived, with max(sizes.key) = 91, visit.packets = 4\n");
}

void a_failed_profile_moves_on_and_blames_nobody() {
    for (const char* wish : {"assertions.profile = 'visit.luggage > 1GiB'", "set.needed = 1_000_000_000_000_000"}) {
        const agent::Bundle bundle = Fleet().launch(fmt::format("itinerary = ['a']\n{}", wish), source);
        const host::VisitResult result = Inn(datagrams({60})).visit(bundle);
        expect_ending(result, agent::Findings::Ending::moved_on);
        const std::vector<agent::Ruling> rulings = rulings_on(bundle, result.findings);
        expect_equal(std::ranges::count_if(rulings, &agent::Ruling::is_want), 1);
        expect(std::ranges::none_of(rulings, &agent::Ruling::shows_tampering), "no blame");
    }
}

void the_next_host_finds_altered_state() {
    const Fleet fleet;
    const agent::Bundle bundle = fleet.launch(every_kind, source);
    Inn inn(datagrams({60, 60, 70}));
    host::VisitResult result = inn.visit(bundle);
    expect_equal(complaints(bundle, inn.visit(passed_on(bundle, result, fleet)).findings), "");
    ++result.carried.at(index_of_map(bundle, ".bss"))[sizeof(uint32_t)];
    expect_equal(complaints(bundle, inn.visit(passed_on(bundle, result, fleet)).findings),
                 "precondition failed: on arrival: seen = 4\n");
}

void no_misdeed_gets_past_the_owner() {
    using agent::Findings;
    const agent::Bundle bundle = Fleet().launch(every_kind, source);
    const uint32_t sizes = index_of_map(bundle, "sizes"), common = index_of_map(bundle, "common");
    const uint32_t records = index_of_map(bundle, ".data.assertions");
    const std::pair<std::function<void(Findings&)>, const char*> misdeeds[] = {
        {[&](Findings& it) { ++it.results[sizes][4]; }, "sum(sizes.packets) was 3, but its results give 4"},
        {[&](Findings& it) { ++it.results[common][4]; }, "assert belied"},
        {[&](Findings& it) { it.results.erase(sizes); }, "but its results give 0"},
        {[&](Findings& it) { it.results[sizes].pop_back(); }, "not whole entries"},
        {[&](Findings& it) { it.results.erase(records); }, "assert omitted"},
        {[](Findings& it) { it.testimony.snapshots.clear(); }, "precondition omitted"},
        {[](Findings& it) { it.testimony.snapshots[1].moment = agent::Moment::arrival; }, "not checked on departure"},
        {[](Findings& it) { it.testimony.snapshots[3].measures.pop_back(); }, "malformed"},
        {[](Findings& it) { ++it.testimony.snapshots[3].measures[1].low; }, "postcondition failed"},
        {[](Findings& it) { ++it.testimony.code[0]; }, "probe belied: the host ran other code"},
        {[](Findings& it) { ++it.packets; }, "but the host reports 4"},
    };
    const Findings honest = Inn(datagrams({60, 60, 70})).visit(bundle).findings;
    for (const auto& [misdeed, evidence] : misdeeds) {
        Findings findings = honest;
        misdeed(findings);
        expect_contains(complaints(bundle, findings), evidence);
    }
    Findings hushed = Inn(datagrams({95})).visit(bundle).findings;
    for (agent::Snapshot& snapshot : hushed.testimony.snapshots) snapshot.failures = 0;
    expect_contains(complaints(bundle, hushed), "postcondition failed");
}

void a_snapshot_tells_nothing_of_a_secret() {
    const agent::Bundle bundle = Fleet().launch(R"m(itinerary = ["a"]
        set.peeks = true
        assertions = { invariant = "all(letters: key == 0)", probe = "max(letters.key) + seen" })m",
                                                source);
    const auto findings_for = [&](uint8_t letter) {
        const std::string policy = fmt::format("{}hold = ['letters', '.data.secret_assertions']", Inn::observer);
        return Inn(datagrams({60, 61}, letter), {}, policy).visit(bundle).findings;
    };
    const agent::Findings findings = findings_for('x');
    expect_equal(findings.packets, 2U);
    expect(agent::encode(findings) == agent::encode(findings_for(0)), "the same findings for any payload");
    expect_equal(complaints(bundle, findings),
                 "invariant unknown: the host's policy withholds what it reads\n"
                 "probe unknown: the host's policy withholds what it reads\n"
                 "assert unknown: its record stays at the host\n");
}

/// On the flow counter that was built beforehand, since the stock kernel's guest has no compiler.
agent::Bundle witnessed_flows(std::string_view stay) {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "filters/flows.o";
    return Fleet().launch(fmt::format(R"m(itinerary = ["a"]
        stay = {}
        assertions.postcondition = ["checksum(flows) == twin(checksum(flows))", "runs() == visit.runs",
            "counted(flows.bytes) == sum(flows.bytes) == 148", "stored(flows) == count(flows) == 1",
            "refused(flows) + overlaps() + misplaced(flows.bytes) + twin(uncounted) == 0"])m",
                                      stay),
                          read_file(program));
}

void witnesses_agree_over_a_capture() {
    const agent::Bundle bundle = witnessed_flows("'1s'");
    Frames frames = datagrams({60, 60, 70});
    frames.emplace_back("runt");
    const host::VisitResult result = Inn(frames).visit(bundle);
    expect_ending(result, agent::Findings::Ending::stayed);
    expect_equal(complaints(bundle, result.findings), "");
}

void witnesses_agree_at_a_hook() {
    const Site site;
    const agent::Bundle bundle = witnessed_flows("{ packets = 3 }");
    Inn inn({});
    inn.traffic = host::traffic_from(Setting::parse("uplink.dev = 'near'", "host.toml"), {});
    inn.checkpoint_interval = {};
    inn.on_save = [&] {
        if (inn.checkpoints.size() == 1) site.send("far", datagrams({60, 60, 70}));
    };
    const host::VisitResult result = inn.visit(bundle);
    expect_ending(result, agent::Findings::Ending::stayed);
    expect_equal(complaints(bundle, result.findings), "");
}

const Suite suite("user/host/assertions", [] {
    return Cases{{"an honest host reports on each", an_honest_host_reports_on_each},
                 {"failures come home with their values", failures_come_home_with_their_values},
                 {"a failed profile moves on and blames nobody", a_failed_profile_moves_on_and_blames_nobody},
                 {"the next host finds altered state", the_next_host_finds_altered_state},
                 {"no misdeed gets past the owner", no_misdeed_gets_past_the_owner},
                 {"a snapshot tells nothing of a secret", a_snapshot_tells_nothing_of_a_secret},
                 {"witnesses agree over a capture", witnesses_agree_over_a_capture}};
});

const Suite live_suite("user/host/assertions live",
                       [] { return Cases{{"witnesses agree at a hook", witnesses_agree_at_a_hook}}; });

}  // namespace
}  // namespace asserting
}  // namespace weir::test::visits
