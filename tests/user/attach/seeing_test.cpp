// `weir list` and `weir maps`, and what bpftool sees of the same things.
#include <sched.h>

#include <map>
#include <thread>

#include "tests/user/attach/site.hpp"
#include "user/attach/live_maps.hpp"

namespace weir::test {
namespace {

void bpftool_sees_the_source() {
    const Site site;
    AttachOptions options = site.options("tc-egress");
    options.priority = 7;
    const Attachment meter_object(built_programs("tc"), options);
    site.send("near", udp_frames({60}));
    const nlohmann::json listed = site.json_of("weir list --json")["attachments"].at(0);
    expect_equal(fmt::format("{} {} {} {} {}", listed["name"].dump(), listed["hook"].dump(), listed["dev"].dump(),
                             listed["priority"].dump(), listed["verdicts"].dump()),
                 R"("meter_tc" "tc-egress" "near" 7 {"TC_ACT_UNSPEC":1})");
    const std::string seen = site.output_of(fmt::format(
        "bpftool prog show id {0}; bpftool prog dump xlated id {0} linum; bpftool map dump id {1}; weir list",
        listed["program_id"].dump(), listed["maps"]["lengths"].dump()));
    for (const char* part : {"name meter_tc", "int meter_tc(struct __sk_buff * skb):", "keeps(",
                             "; __sync_fetch_and_add(&seen, 1);", "meter.c line_num:", R"("bytes": 60)", "tc-egress"})
        expect_contains(seen, part);
}

void sums_each_field_over_the_cpus() {
    const Site site;
    const Attachment meter_object(built_programs("tc"), site.options("tc"));
    const LiveMaps maps(meter_object.description(), meter_object.maps());
    const MapIndex lengths = maps.named("lengths");
    maps.set(lengths, std::array<std::string, 1>{"60"}, std::array<std::string, 1>{"packets=4294967295"});
    size_t sent = 0;
    for (unsigned cpu = 0; cpu < std::min(possible_cpus(), 4U); ++cpu)
        std::jthread([&] {
            cpu_set_t only{};
            CPU_SET(cpu, &only);
            sched_setaffinity(0, sizeof only, &only);
            site.send("far", udp_frames({60}));
            ++sent;
        }).join();
    // The first field wraps round, and that must not carry into the second.
    expect_equal(site.output_of("weir maps lengths --key 60 --json"),
                 fmt::format(R"({{"key":60,"value":{{"packets":{},"bytes":{}}}}})", sent - 1, sent * 60) + '\n');
}

void edits_by_field_name() {
    const Site site;
    Attached blocklist(site, "$FILTERS/blocklist.o --dev near");
    site.output_of(R"(weir maps ipv4_rules --key length=8 address=10.0.0.0 --set packets=5
        weir maps ipv4_rules --key length=32 address=10.0.0.7 --set allow=1)");
    site.send("far", udp_frames({60, 60}));
    const std::string shown =
        site.output_of(R"(weir maps ipv4_rules --key '{"length": 8, "address": "10.0.0.0"}' --set allow=1
        weir maps --json; weir maps ipv4_rules --key length=8 address=10.0.0.0 --delete; weir maps)");
    expect_contains(shown, R"({"key":{"length":8,"address":167772160},"value":{"allow":1,"packets":7}})");
    expect_contains(shown, R"({"key":{"length":32,"address":167772167},"value":{"allow":1,"packets":0}})");
    expect_contains(shown, "ipv4_rules: lpm_trie, 1 entry");
    expect_equal(site.folder().run("weir maps ipv4_rules --key length=8 address=10.0.0.0 --delete").status, 1);
    site.send("far", udp_frames({60}));
    expect_equal(blocklist.report()["verdicts"].dump(), R"({"XDP_DROP":2,"XDP_PASS":1})");
}

void a_prefix_is_named_by_any_of_its_addresses() {
    const Site site;
    const nlohmann::json rules = site.json_of(R"(weir attach $FILTERS/blocklist.o --dev near --detach
        weir maps ipv4_rules --key length=12 address=10.16.0.0 --set allow=1
        weir maps ipv4_rules --key length=12 address=10.31.0.9 --set packets=5
        weir maps ipv4_rules --key length=13 address=10.16.0.0 --set packets=6
        weir maps ipv4_rules --json)")["maps"]["ipv4_rules"];
    std::map<int, std::string> by_length;
    for (const auto& rule : rules) by_length[rule["key"]["length"]] = rule["value"].dump();
    expect_equal(by_length[12] + by_length[13], R"({"allow":1,"packets":5}{"allow":0,"packets":6})");
}

void refuses_bad_edits() {
    const Site site;
    const Attachment meter_object(built_programs("tc"), site.options("tc"));
    const LiveMaps maps(meter_object.description(), meter_object.maps());
    const auto set = [&](const char* map, const std::vector<std::string>& key, const std::string& value) {
        return [=, &maps] { maps.set(maps.named(map), key, std::array{value}); };
    };
    expect_error(set("nope", {}, "1"), "it has lengths, drops");
    expect_error(set("lengths", {}, "packets=1"), "give its --key");
    expect_error(set("lengths", {"1"}, "packet=1"), "has no field packet; it has packets, bytes");
    expect_error(set("lengths", {"1"}, "packets=-1"), "from 0 to 4294967295");
    expect_error(set(".rodata", {}, "dropped_length=1"), "it is constant");
    expect_error(set("drops", {}, "1"), "carries events");
    set(".bss", {}, "seen=258")();
    expect_equal(seen_by(meter_object), 258U);
}

void streams_events_and_watches() {
    const Site site;
    Attached meter_object(site, "$PROGRAMS/meter.o --dev near --hook tc --set dropped_length=61");
    Capture reader(site, "weir maps meter_tc --events --watch --every 10ms --json >lines");
    expect_contains(site.folder().run("weir maps drops").err, "another weir maps is reading");
    site.send("far", udp_frames({61, 60, 61}));
    reader.wait_until([&] { return reader.folder().read("lines").find(R"("seen":3)") != std::string::npos; });
    expect_equal(reader.stop(SIGINT).status, 0, "the status");
    const std::string event = R"({"map":"drops","value":{"length":61}})"
                              "\n";
    const std::string lines = reader.folder().read("lines");
    expect(lines.find(event) < lines.rfind(event), "two events in " + lines);
    site.send("far", udp_frames({61}));
    expect_equal(meter_object.report()["events"]["drops"].size(), 1U, "the events that went to the owner");
}

void reads_more_than_a_batch() {
    constexpr uint32_t count = 30'000;
    const Site site;
    const Attachment large(built_programs("tc", {}, "large"), site.options("tc"));
    const KernelMap table = large.maps()[0];
    const std::array<uint8_t, 16> value{};
    for (uint32_t key = 0; key < count; ++key) table.set({reinterpret_cast<const uint8_t*>(&key), sizeof key}, value);
    std::vector<int> visits(count);
    table.for_each([&](Bytes key, Bytes) { ++visits.at(load<uint32_t>(key.data())); });
    expect_equal(std::ranges::count(visits, 1), count, "the keys that came once");
}

struct Mistake {
    const char* name;
    std::string command;
    const char* message;
    int status = 2;
};

std::vector<Mistake> mistakes() {
    const std::string attach = "weir attach $PROGRAMS/meter.o --for 1ms ";
    const auto without = [](const char* names) {
        return fmt::format("setpriv --inh-caps=-all --bounding-set={} ", names);
    };
    return {
        {"no interface", attach + "--dev eth9 --hook xdp",
         "eth9: there is no such interface; this network namespace has lo"},
        {"no hook", attach + "--dev near --hook xdp-fast", "choose xdp, xdp-native"},
        {"no driver", attach + "--dev lo --hook xdp-native", "the hook xdp-generic works"},
        {"no cgroup", attach + "--cgroup /proc", "it is not a cgroup"},
        {"no time", "weir attach x.o --dev near --for soon", "as in 500ms"},
        {"no file system", "WEIR_PINS=/proc " + attach + "--dev near --hook tc --detach", "mount -t bpf"},
        {"nothing to replace", attach + "--dev near --hook tc --replace", "leave out --replace"},
        {"nothing to detach", "weir detach meter", "no such attachment"},
        {"a detached socket", attach + "--dev near --hook socket --detach", "ends with its command"},
        {"an unsafe program", "weir attach $PROGRAMS/oddities.o --dev near --program unsafe", "unsafe is rejected", 1},
        {"no CAP_BPF", without("-bpf,-sys_admin") + attach + "--dev near --hook xdp", "needs CAP_BPF"},
        {"no CAP_NET_ADMIN", without("-net_admin,-sys_admin") + attach + "--dev near --hook xdp", "CAP_NET_ADMIN"},
        {"no CAP_NET_RAW", without("-net_raw") + attach + "--dev near --hook socket", "needs CAP_NET_RAW"},
        {"no CAP_SYS_ADMIN to list", without("-sys_admin") + "weir list", "needs CAP_SYS_ADMIN"},
        {"no need of it to attach", without("-sys_admin") + attach + "--dev near --hook xdp", "attached meter_xdp", 0},
    };
}

void explains_mistakes() {
    const Site site;
    for (const Mistake& mistake : mistakes()) {
        const Finished finished = site.folder().run(mistake.command);
        expect_contains(finished.err, mistake.message);
        expect_equal(finished.status, mistake.status, fmt::format("the status for {}", mistake.name));
    }
    expect_equal(site.witnessed(), "");
}

const Suite seeing("attach live: seeing", [] {
    return Cases{{"bpftool sees the source", bpftool_sees_the_source},
                 {"sums each field over the CPUs", sums_each_field_over_the_cpus},
                 {"edits by field name", edits_by_field_name},
                 {"a prefix is named by any of its addresses", a_prefix_is_named_by_any_of_its_addresses},
                 {"refuses bad edits", refuses_bad_edits},
                 {"streams events and watches", streams_events_and_watches},
                 {"reads more than a batch", reads_more_than_a_batch},
                 {"explains mistakes, and leaves nothing", explains_mistakes}};
});

}  // namespace
}  // namespace weir::test
