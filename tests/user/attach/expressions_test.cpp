// `weir attach --drop` and `weir dump --hook`.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "tests/user/attach/site.hpp"
#include "tests/user/cli/run/workbench.hpp"
#include "user/attach/tracer.hpp"
#include "user/hook/kernel_events.hpp"

namespace weir::test {
namespace {

struct TracedHook {
    const char* name;
    const char* dropped;
    const char* passed;
};
constexpr TracedHook traced_hooks[] = {
    {"xdp", " [XDP_DROP by meter_xdp]\n", " [XDP_PASS]\n"},
    {"tc", " [ingress: TC_ACT_SHOT by meter_tc]\n", " [ingress: TC_ACT_UNSPEC]\n"},
};

const Frames& mixed_frames() {
    static const Frames frames = generated_frames(400, {.flows = 100});
    return frames;
}

Frames selected_from_a_file(const Site& site, std::string_view expression) {
    site.folder().write("in.pcap", whole_pcap_of(mixed_frames()));
    const Frames selected = frames_of(site.output_of(fmt::format("weir dump -r in.pcap -w - '{}'", expression)));
    expect(!selected.empty() && selected.size() < mixed_frames().size(), "some frames to be selected");
    return selected;
}

void leave_tags_in_frames() {
    ethtool_value no_offloads{ETHTOOL_SFLAGS, 0};
    ifreq request{};
    std::ranges::copy(std::string_view("near"), request.ifr_name);
    request.ifr_data = reinterpret_cast<char*>(&no_offloads);
    const Descriptor control(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    expect_equal(ioctl(control.get(), SIOCETHTOOL, &request), 0, "the result of turning offloads off");
}

void refuses_hidden_tags() {
    const Site site;
    expect_contains(site.folder().run("weir attach --dev near --drop 'vlan 5' --for 1ms").err,
                    "ethtool -K near rxvlan off");
}

std::string too_deep_frame() {
    std::string frame = udp_frames({60}).front();
    for (int tag = 0; tag < 100; ++tag) frame.insert(12, std::string("\x81\0\0\1", 4));
    return frame;
}

void drops_what_is_selected(const TracedHook& hook) {
    const Site site;
    leave_tags_in_frames();
    constexpr const char* expression = "udp port 53 or vlan or host 192.0.2.1";
    const size_t selected = selected_from_a_file(site, expression).size();
    Attached dropping(site, fmt::format("--dev near --hook {} --drop '{}'", hook.name, expression));
    const Attachment behind(built_programs("tc"), site.options("tc"));
    site.send("far", mixed_frames());
    expect_equal(seen_by(behind), mixed_frames().size() - selected, "the packets that pass");

    Attached other(site, fmt::format("--dev near --hook {} --drop 'tcp port 1' --name drop --replace", hook.name));
    site.send("far", {too_deep_frame(), udp_frames({60}).front()});
    expect_equal(seen_by(behind), mixed_frames().size() - selected + 1, "the packets that pass");
    expect_equal(other.report()["maps"]["counts"][0]["value"].dump(), R"({"too_deep":1})");
}

void drops_in_a_cgroup() {
    const Site site;
    const Cgroup cgroup(site);
    Attached dropping(site, fmt::format("--cgroup {} --drop 'udp port 9 and udp[4:2] = 27'", cgroup.path()));
    expect_equal(cgroup.echo(udp_frames({60, 61, 62})), 2U);
    expect_equal(dropping.report()["verdicts"].dump(), R"({"accept":2,"drop":1})");
}

void shows_verdicts(const TracedHook& hook) {
    const Site site;
    const Attachment meter(built_programs(hook.name, {"dropped_length=61"}), site.options(hook.name));
    Capture capture(site, fmt::format("weir dump -i near --hook {} -ntq 'udp[4:2] < 28'", hook.name));
    site.send("far", udp_frames({61, 62, 60}));
    const Finished finished = capture.stop(SIGINT);
    constexpr const char* line = "IP 10.0.0.1.9 > 10.0.0.2.9: UDP, length";
    expect_equal(finished.out, fmt::format("{0} 19{1}{0} 18{2}\n", line, hook.dropped, hook.passed));
    expect_equal(seen_by(meter), 3U);
}

void writes_frames_as_they_were(const TracedHook& hook) {
    const Site site;
    leave_tags_in_frames();
    constexpr const char* expression = "vlan or tcp port 443";
    Capture capture(site, fmt::format("weir dump -i near --hook {} -w out.pcap '{}'", hook.name, expression));
    // This one changes what it passes, and joins later.
    Attached rewriting(site, "$FILTERS/rewrite.o --dev near --set max_mss=500 --hook xdp");
    if (hook.name == std::string_view("tc")) rewriting.report();
    site.send(hook.name == std::string_view("tc") ? "near" : "far", mixed_frames());
    expect_equal(capture.stop(SIGINT).status, 0, "the status");
    expect(frames_of(capture.folder().read("out.pcap")) == selected_from_a_file(site, expression), "the same frames");
}

void counts_what_a_full_buffer_loses() {
    const Site site;
    Capture capture(site, "weir dump -i near --hook xdp -B 128 -w out.pcap");
    capture.signal(SIGSTOP);
    const Frames frames = udp_frames(std::vector<size_t>(500, 1400));
    site.send("far", frames);
    capture.signal(SIGCONT);
    const Finished finished = capture.stop(SIGINT);
    const size_t written = frames_of(capture.folder().read("out.pcap")).size();
    expect(written < frames.size(), "some to be lost");
    expect_contains(finished.err,
                    fmt::format("\n{} packets captured\n500 packets received by filter\n{} packets dropped by kernel\n",
                                written, frames.size() - written));
}

void shows_a_lone_packet_while_running() {
    const Site site;
    Capture capture(site, "weir dump -i near --hook xdp -w out.pcap");
    const Frames frames = udp_frames({60});
    site.send("far", frames);
    capture.wait_for_size("out.pcap", whole_pcap_of(frames).size());
    expect(frames_of(capture.folder().read("out.pcap")) == frames, "the frame to be in the file");
}

/// With the least ring, a batch is 16 KiB.
void wakes_its_reader(bool is_immediate) {
    const Site site;
    AttachOptions options = site.options("xdp");
    options.traces = true;
    const ProgramSet programs =
        attach::tracer_programs(Expression("udp", {}), options.place, 2000, 128 << 10, is_immediate);
    const Attachment tracer(programs, options);
    const KernelEvents events(tracer.maps(), [](const MapSpec&, Bytes) {});
    const auto is_woken = [&] {
        pollfd watched{events.descriptor(), POLLIN};
        return poll(&watched, 1, 0) == 1;
    };
    site.send("far", udp_frames(std::vector<size_t>(15, 1000)));
    if (!is_immediate) {
        expect(!is_woken(), "less than a batch to wake nobody");
        site.send("far", udp_frames({1000}));
    }
    eventually(is_woken, "the reader to be woken");
}

const Suite drop("attach live: --drop", [] {
    Cases cases = rows(traced_hooks, drops_what_is_selected);
    cases.push_back({"hidden tags", refuses_hidden_tags});
    cases.push_back({"cgroup", drops_in_a_cgroup});
    return cases;
});
const Suite verdicts("dump --hook live: verdicts", [] { return rows(traced_hooks, shows_verdicts); });
const Suite written("dump --hook live: frames", [] {
    Cases cases = rows(traced_hooks, writes_frames_as_they_were);
    cases.push_back({"a full buffer", counts_what_a_full_buffer_loses});
    cases.push_back({"a quiet link", shows_a_lone_packet_while_running});
    cases.push_back({"waking for a batch", [] { wakes_its_reader(false); }});
    cases.push_back({"waking at once", [] { wakes_its_reader(true); }});
    return cases;
});

}  // namespace
}  // namespace weir::test
