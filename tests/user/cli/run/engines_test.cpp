// The JIT, the interpreter and the kernel must agree on every verdict, packet, event and map.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tests/support/clang.hpp"
#include "tests/user/cli/run/workbench.hpp"
#include "tools/traffic/frame.hpp"

namespace weir::test {
namespace {

struct Comparison {
    std::string name;
    std::string arguments;
    std::string sign_of_work;  ///< In the report, so that agreeing to do nothing does not pass.
    std::string maps = "{}";
};

const std::string& traffic() {
    static const std::string capture = whole_pcap_of(generated_frames(3000, {.flows = 100, .hosts = 200}));
    return capture;
}

void expect_same_as_interpreter(const Comparison& row, const std::string& engine) {
    if (engine == "kernel") require_root("to load programs");
    const Workbench bench;
    bench.write("in.pcap", traffic());
    bench.write("maps.json", R"({"maps": )" + row.maps + "}");
    const std::string run = fmt::format("weir run {} -r in.pcap --maps maps.json --json", row.arguments);
    bench.output_of(
        fmt::format("{0} --engine interpreter -w reference.pcap >reference.json &&"
                    "{0} --engine {1} -w out.pcap >out.json && diff reference.json out.json | head -20 >&2 &&"
                    "cmp reference.json out.json && cmp reference.pcap out.pcap >&2",
                    run, engine));
    const std::string report = bench.read("out.json");
    expect_contains(report, row.sign_of_work);
    // Without -w, the userland engines count whole batches at once.
    expect(bench.output_of(run + " --engine " + engine) == report, "the same report without -w");
}

std::vector<Comparison> filters() {
    const std::vector<Comparison> special = {
        {"blocklist", "", "XDP_DROP", R"({"ipv4_rules": [
            {"key": {"length": 8, "address": "10.0.0.0"}, "value": {}},
            {"key": {"length": 28, "address": "10.0.0.16"}, "value": {"allow": 1}}],
          "ipv6_rules": [{"key": {"length": 48, "address": "2001:db8:2::"}, "value": {}}]})"},
        // The kernel's clock is not the capture's. With no burst at all, the time makes no difference.
        {"syn_limit", "--set source_burst=0", "XDP_DROP"},
        {"rewrite", "", "XDP_PASS", R"({"translations": [{"key": "::ffff:192.0.2.1", "value": "::ffff:10.9.8.7"},
            {"key": "2001:db8:2::1", "value": "2001:db8:9::7"}]})"},
        {"tripwire", "--set trap_port=443", "{\"key\":{"},
        {"tls_names", "", "\"hellos\""},
    };
    const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path() / "filters";
    std::vector<Comparison> all;
    for (const std::filesystem::path& source :
         std::set<std::filesystem::path>(std::filesystem::directory_iterator("filters"), {})) {
        if (source.extension() != ".c") continue;
        const auto found = std::ranges::find(special, source.stem().string(), &Comparison::name);
        Comparison& row =
            all.emplace_back(found != special.end() ? *found : Comparison{source.stem(), "", "{\"key\":"});
        row.arguments = fmt::format("'{}.o' {}", (folder / row.name).string(), row.arguments);
    }
    return all;
}

/// The low bits of a rule say what it matches: 1 the source, 2 the destination, 4 TCP and 8 UDP. Ports are in network
/// byte order: 47873 is 443, and 13568 is 53.
std::vector<Comparison> xdp_tools() {
    const std::string ports = R"("filter_ports": [{"key": 47873, "value": 6}, {"key": 13568, "value": 11}])";
    const std::string hosts = R"("filter_ipv4": [{"key": 16908480, "value": 3}],
        "filter_ipv6": [{"key": "2001:db8:2::1", "value": 1}])";
    const auto& mac = traffic::server_host(0).mac;
    const std::string links =
        fmt::format(R"("filter_ethernet": [{{"key": {{"addr": [{}]}}, "value": 2}}])", fmt::join(mac, ","));
    const std::pair<const char*, std::string> features[] = {
        {"tcp", ports}, {"udp", ports}, {"ip", hosts}, {"eth", links}, {"all", ports + ',' + hosts + ',' + links}};
    std::vector<Comparison> all;
    for (const auto& [feature, rules] : features)
        for (const auto& [policy, on_match] : {std::pair{"alw", "XDP_DROP"}, {"dny", "XDP_PASS"}}) {
            const std::string name = fmt::format("xdpfilt_{}_{}", policy, feature);
            all.push_back({name, "/usr/lib/$(uname -m)-linux-gnu/bpf/" + name + ".o", on_match, '{' + rules + '}'});
        }
    return all;
}

std::vector<Comparison> small_programs() {
    std::vector<Comparison> all = {
        {"tail calls", "chain.o", "XDP_TX", R"({"sides": [{"key": 1, "value": "right"}]})"},
        {"events", "talk.o --program events --event ring=note --event samples=note", "\"rest\""},
        {"map error codes", "helpers.o --program map_errors", "\"value\":-7",
         R"({"own_table": [{"key": 99, "value": 5}], "line": [{"value": 1}, {"value": 2}],
             "pile": [{"value": 1}, {"value": 2}]})"},
    };
    for (const std::string name : {"xdp_reshapes", "tc_rewrites", "tc_reshapes", "tc_retags", "tc_redirects",
                                   "tc_context", "socket_context", "cgroup_context", "locks_and_loops"})
        all.push_back({name, "helpers.o --program " + name, "{\"key\":{\"line\":"});
    return all;
}

Cases comparisons(const std::string& engine) {
    Cases cases;
    for (const auto& group : {filters(), xdp_tools(), small_programs()})
        for (const Comparison& row : group)
            cases.push_back({row.name, [=] { expect_same_as_interpreter(row, engine); }});
    return cases;
}

const Suite jit("cli/run/engines/jit", [] { return comparisons("jit"); });
const Suite kernel("cli/run/engines/kernel", [] { return comparisons("kernel"); });

void classic_filter_sees_the_link_header() {
    require_root("to load programs");
    const std::string report = Workbench().output_of(
        "weir dump -d 'ether src 2:0:0:0:0:2 and udp port 53' >dns.txt; weir run dns.txt -r in.pcap --engine kernel "
        "--json");
    expect_contains(report, "\"accept\": 3");
}

void refused_packets_are_counted() {
    require_root("to load programs");
    const Workbench bench;
    const std::string whole = six_frames().front();
    bench.write("in.pcap", whole_pcap_of({whole, whole.substr(0, 20), "short", whole + std::string(9000, 'x'), whole}));
    for (const char* options : {"", "-w out.pcap"}) {
        const Finished run = bench.run(
            fmt::format("weir run helpers.o --program tc_context -r in.pcap --engine kernel --json {}", options));
        expect_equal(run.status, 0, run.err);
        for (const char* part : {"\"packets\": 5", "\"refused\": 3", "\"TC_ACT_OK\": 2"})
            expect_contains(run.out, part);
        expect_contains(run.err, "did not run 3 packets, from packet 2 on");
    }
    expect_equal(frames_of(bench.read("out.pcap")).size(), 2U);
}

void refusal_gives_the_reason() {
    require_root("to load programs");
    const Workbench bench;
    bench.write("closed.o", compile_bpf_file("tests/user/cli/run/programs/talk.c", {.flags = "-O2 -g -DPROPRIETARY"}));
    const Finished run = bench.run("weir run closed.o --program events -r in.pcap --engine kernel");
    expect_equal(run.status, 2);
    expect_contains(run.err, "talk.c:");
    expect_contains(run.err, "GPL");
    expect_equal(std::ranges::count(run.err, '\n'), 1, "the number of lines");
}

void missing_privilege_is_named() {
    require_root("to drop capabilities");
    const Workbench bench;
    const auto without = [&](std::string_view capabilities) {
        const Finished run = bench.run(
            fmt::format("setpriv --bounding-set={} weir run gate.o -r in.pcap --engine kernel", capabilities));
        expect_equal(run.status, 2);
        return run.err;
    };
    expect_contains(without("-sys_admin"), "CAP_SYS_ADMIN");
    expect_contains(without("-net_admin"), "CAP_NET_ADMIN");
    expect_contains(bench.output_of("setpriv --bounding-set=-all weir run gate.o -r in.pcap"), "XDP_PASS");
}

/// The outer namespace is the test's own. If the copies went to its loopback, they would be counted there.
void nothing_is_sent() {
    require_root("to make a network namespace");
    const Workbench bench;
    bench.write("clone.s", "mov r2, 1\nmov r3, 0\ncall 13\nmov r0, 0\nexit\n");
    const std::string out = bench.output_of(
        "unshare --net bash -ec 'ip link set lo up; weir run clone.s --hook tc -r in.pcap --engine kernel --json;"
        "awk \"/lo:/ {print \\\"sent\\\", \\$11}\" /proc/net/dev'");
    expect_contains(out, "\"TC_ACT_OK\": 6");
    expect_contains(out, "sent 0\n");
}

const Suite kernel_only("cli/run/kernel", [] {
    return Cases{{"a classic filter sees the link header", classic_filter_sees_the_link_header},
                 {"packets that test-run refuses are counted", refused_packets_are_counted},
                 {"a refusal gives the line and the kernel's reason", refusal_gives_the_reason},
                 {"missing privilege is named", missing_privilege_is_named},
                 {"nothing is sent", nothing_is_sent}};
});

}  // namespace
}  // namespace weir::test
