// Real packets through a hook must do what `weir run` says of the same capture.
#include "tests/user/attach/site.hpp"
#include "tests/user/cli/run/workbench.hpp"

namespace weir::test {
namespace {

struct Replay {
    const char* name;
    const char* program;
    const char* hook;
    /// syn_limit's values are times, so of its maps only the keys can agree.
    bool has_times = false;
};

constexpr const char* meter_arguments = "$PROGRAMS/meter.o --set dropped_length=66";
constexpr const char* limiter = "$FILTERS/syn_limit.o --set source_rate=1 --set source_burst=1000";
constexpr Replay replays[] = {
    {"native XDP", meter_arguments, "xdp-native"},
    {"generic XDP", meter_arguments, "xdp-generic"},
    {"tc ingress", meter_arguments, "tc-ingress"},
    {"tc egress", meter_arguments, "tc-egress"},
    {"a packet socket", meter_arguments, "socket"},
    {"tail calls", "$PROGRAMS/oddities.o --program first_stage", "xdp"},
    {"blocklist", "$FILTERS/blocklist.o --maps $RULES", "xdp"},
    {"checksums", "$FILTERS/checksums.o", "xdp"},
    {"dns_names", "$FILTERS/dns_names.o", "xdp"},
    {"flows", "$FILTERS/flows.o", "xdp"},
    {"retransmits", "$FILTERS/retransmits.o", "tc"},
    {"rewrite", "$FILTERS/rewrite.o", "xdp"},
    {"syn_limit", limiter, "xdp", true},
    {"talkers", "$FILTERS/talkers.o", "xdp"},
    {"tripwire", "$FILTERS/tripwire.o --then $FILTERS/blocklist.o --set trap_port=443", "xdp"},
    {"tls_names", "$FILTERS/tls_names.o", "socket"},
};

/// Without what only a run knows, which is the number of each event's packet.
nlohmann::json comparable(nlohmann::json report, bool has_times) {
    for (auto& events : report["events"])
        for (auto& event : events) event.erase("packet");
    for (auto& entries : report["maps"])
        for (auto& entry : entries)
            if (has_times) entry.erase("value");
    return report;
}

void expect_as_run(const Site& site, Attached& attached, const Replay& replay, const Frames& frames) {
    const nlohmann::json found = comparable(attached.report(), replay.has_times);
    site.folder().write("in.pcap", whole_pcap_of(frames));
    const auto expected = site.json_of(fmt::format("weir run {} --hook {} -r in.pcap --json", replay.program,
                                                   hook_place_named(replay.hook).hook->name));
    expect_equal(found["packets"].get<size_t>(), frames.size(), "the number of packets");
    expect_equal(nlohmann::json::diff(comparable(expected, replay.has_times), found).dump(), "[]", "the difference");
}

void check_replay(const Replay& replay) {
    Frames frames = generated_frames(600, {.flows = 30});
    // A packet socket sends a tag inside its frame, where the kernel's own VLAN devices and `weir run` keep it apart.
    if (std::string_view(replay.hook).ends_with("egress"))
        std::erase_if(frames, [](const std::string& frame) { return frame[12] == '\x81'; });
    const Site site;
    site.folder().write("rules.json",
                        R"({"maps": {"ipv4_rules": [{"key": {"length": 24, "address": "192.0.2.0"}, "value": {}}]}})");
    setenv("RULES", (site.folder() / "rules.json").c_str(), 1);
    Attached attached(site, fmt::format("{} --dev near --hook {}", replay.program, replay.hook));
    site.send_through(replay.hook, frames);
    expect_as_run(site, attached, replay, frames);
}

void check_cgroup_replay(const Replay& replay) {
    const Site site;
    const Cgroup cgroup(site);
    const Frames frames = udp_frames({60, 80, 61, 80, 60, 500});  // Without its link header, 80 is 66.
    Attached attached(site, fmt::format("{} --cgroup {} --hook {}", replay.program, cgroup.path(), replay.hook));
    expect_equal(cgroup.echo(frames), 4U, "the packets that arrive");
    expect_as_run(site, attached, replay, frames);
    expect_equal(cgroup.echo(frames), frames.size(), "the packets that arrive afterwards");
}

void covers_every_filter() {
    for (const auto& entry : std::filesystem::directory_iterator("filters"))
        if (entry.path().extension() == ".c")
            expect(std::ranges::count(replays, entry.path().stem().string(), &Replay::name) == 1,
                   "a replay of " + entry.path().string());
}

const Suite on_interfaces("attach live: replay", [] { return rows(replays, check_replay); });
const Suite on_cgroups("attach live: replay", [] {
    return rows(std::array{Replay{"cgroup ingress", meter_arguments, "cgroup-ingress"},
                           Replay{"cgroup egress", meter_arguments, "cgroup-egress"}},
                check_cgroup_replay);
});
const Suite completeness("attach: replay", [] { return Cases{{"has every filter", covers_every_filter}}; });

}  // namespace
}  // namespace weir::test
