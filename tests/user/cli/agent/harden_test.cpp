// `weir-agent harden`, as an owner uses it. tools/bench has the full table.
#include <nlohmann/json.hpp>

#include "tests/support/clang.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::test {
namespace hardening {
namespace {

using Json = nlohmann::json;

struct Desk : Scratch {
    explicit Desk(std::string_view program, std::string_view more = {}) {
        traffic::write_capture(*this / "usual.pcap", 250, {.seed = 1, .flows = 12, .hosts = 10});
        traffic::write_capture(*this / "other.pcap", 400, {.seed = 2, .flows = 30, .hosts = 40, .short_percent = 10});
        write("m.toml", fmt::format("program = '{}.o'\nitinerary = ['a']\nstay = '1s'\n{}\n", program, more));
        run(fmt::format("cp \"$(dirname \"$(command -v weir)\")/filters/{}.o\" .", program));
    }

    Finished harden(std::string_view arguments) const {
        return run(fmt::format("weir-agent harden m.toml --faults 60 --honest-runs 100 {}", arguments));
    }
    Json json_of(std::string_view arguments, int status = 0, Place place = Place::current()) const {
        const Finished finished = harden(fmt::format("--json {}", arguments));
        if (finished.status != status) fail_test(finished.out + finished.err, place);
        return Json::parse(finished.out);
    }
};

double share_caught(const Json& round) {
    return round["caught"].get<double>() / (round["changed"].get<double>() - round["seamless"].get<double>());
}

void pasted_proposals_catch_other_faults_on_other_traffic() {
    const Desk desk("flows");
    const Json first = desk.json_of("-r usual.pcap --seed 1");
    expect(first["before"]["changed"] > 20 && first["before"]["caught"] == 0, "faults that go unnoticed");
    expect_contains(first["before"]["unnoticed"].dump(), "\"place\":\"weir.h:");

    desk.write("m.toml", desk.read("m.toml") + first["manifest"].get<std::string>());
    const Json second = desk.json_of("-r other.pcap --seed 2");
    expect(second["before"]["changed"] > 10 && share_caught(second["before"]) >= 0.9, "most to be caught");
    expect(second["before"]["kinds"]["withheld packets"]["seamless"] > 0, "some to be beyond any assertion");
}

void a_seed_repeats() {
    const Desk desk("talkers");
    const Finished first = desk.harden("-r usual.pcap --at-most nothing");
    expect_equal(desk.harden("-r usual.pcap --at-most nothing").out, first.out);
    expect_contains(first.out, "sum(talkers.bytes_sent) == sum(talkers.bytes_received) unless");
    expect(first.out.find("twin(") == first.out.npos, "no twin");
}

void a_false_alarm_earns_no_credit() {
    const Json report =
        Desk("flows", "assertions.postcondition = 'count(flows) > 5'").json_of("-r usual.pcap --at-most nothing", 1);
    expect_equal(report["false_alarms"][0]["place"].get<std::string>(), "manifest:4");
    expect_equal(report["before"]["caught"].get<int>(), 0);
}

void proposes_c_where_nothing_else_will_do() {
    const std::string head = R"(#include "weir.h"
#include "weir_assert.h"
struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 4); __type(key, __u32); __type(value, __u64); }
    sizes SEC(".maps");
SEC("xdp") int drop_some(struct xdp_md* context) {
    const __u32 key = (context->data_end - context->data) & 3, any = context->data_end - context->data - 60;
    __u64* rare = bpf_map_lookup_elem(&sizes, &any);
    if (rare) return XDP_DROP;
    __u64* count = bpf_map_lookup_elem(&sizes, &key);
)";
    const std::string tail = "if (count) weir_count(count, 1);\nreturn XDP_PASS;\n}\n";
    const Desk desk("own");
    desk.write("own.o", compile_bpf(head + tail));
    const Json first = desk.json_of("-r usual.pcap");
    expect_contains(first["notes"].dump(), "it does more than watch packets");
    expect_equal(first["source_proposals"].size(), 1U);
    expect_equal(first["source_proposals"][0]["after"].get<std::string>(), "program.c:9");

    desk.write("own.o", compile_bpf(head + first["source_proposals"][0]["add"].get<std::string>() + tail));
    expect(desk.json_of("-r usual.pcap --at-most nothing")["before"]["kinds"]["failing helper"]["caught"] > 0,
           "it to work");
}

void says_what_is_wrong() {
    const Desk desk("flows", "[[assertions]]\ninvariant = 'all(flows: packet > 0)'");
    desk.run("head -c 24 usual.pcap >empty.pcap");
    expect_contains(desk.harden("-r empty.pcap").err, "empty.pcap: it has no packets");
    const Finished misspelt = desk.harden("-r usual.pcap");
    expect_contains(misspelt.err, "m.toml:5: there is no flows.packet; did you mean \"packets\"");
    expect_equal(misspelt.status, 2);
}

const Suite suite("user/cli/agent/harden", [] {
    return Cases{
        {"pasted proposals catch other faults on other traffic", pasted_proposals_catch_other_faults_on_other_traffic},
        {"a seed repeats", a_seed_repeats},
        {"a false alarm earns no credit", a_false_alarm_earns_no_credit},
        {"proposes C where nothing else will do", proposes_c_where_nothing_else_will_do},
        {"says what is wrong", says_what_is_wrong}};
});

}  // namespace
}  // namespace hardening
}  // namespace weir::test
