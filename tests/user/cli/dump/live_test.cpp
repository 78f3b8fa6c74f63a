#include <algorithm>
#include <csignal>
#include <thread>

#include "tests/user/cli/dump/network.hpp"

namespace weir::test {
namespace {

constexpr const char* in_userland = "filtering in userland";
constexpr const char* without_bpf = "setpriv --bounding-set=-bpf,-sys_admin --inh-caps=-all ";

const Frames& frames() {
    static const Frames all = generated_frames(2000);
    return all;
}

Frames selected_by_tcpdump(const Frames& from, std::string_view expression) {
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(from));
    Frames selected = frames_of(scratch.run(fmt::format("tcpdump -r in.pcap -w - '{}'", expression)).out);
    expect(!selected.empty(), "tcpdump to select something");
    return selected;
}

/// Frames that are sent from different cores can overtake each other.
Frames sorted(Frames some) {
    std::ranges::sort(some);
    return some;
}

std::string statistics(size_t captured, size_t received, size_t dropped) {
    return fmt::format("\n{} packets captured\n{} packets received by filter\n{} packets dropped by kernel\n", captured,
                       received, dropped);
}

/// Stops the capture, and expects it to have ended well, with counts that add up. Returns what it wrote.
/// Without a `notice` to look for on stderr, the filter must have run in the kernel.
Frames finish(Capture& capture, std::string_view notice = "", int signal_number = SIGINT) {
    const Finished finished = capture.stop(signal_number);
    expect_equal(finished.status, 0, "the status, after " + finished.err);
    Frames written = frames_of(capture.folder().read("out.pcap"));
    if (notice.empty())
        expect(finished.err.find(in_userland) == std::string::npos, "no warning in " + finished.err);
    else
        expect_contains(finished.err, notice);
    expect_contains(finished.err, statistics(written.size(), written.size(), 0));
    return written;
}

struct Selection {
    const char* name;
    const char* flags;
    /// Has tcpdump select the same frames from a file.
    const char* in_file;
    size_t snap_length = 2000;
};
constexpr const char* dns = "not ip6 and (udp port 53 or (vlan and not ip6 and udp port 53))";
constexpr Selection selections[] = {
    {"everything", "", ""},
    {"ports", "ip and udp port 53", dns},
    {"libpcap's meaning", "--literal vlan 100 and ip", "vlan 100 and ip"},
    {"a VLAN", "vlan 100", "vlan 100"},
    {"inside a VLAN", "ip and tcp and vlan", "vlan and ip and tcp"},
    {"bytes beyond the snap length", "-s 30 ip and udp port 53", dns, 30},
    {"immediate mode", "--immediate-mode -s 1600 ip and udp port 53", dns},
};

void check_selection(const Selection& selection, std::string_view prefix = "", std::string_view warning = "") {
    Frames expected = selected_by_tcpdump(frames(), selection.in_file);
    for (std::string& frame : expected) frame.resize(std::min(frame.size(), selection.snap_length));
    const Network network;
    Capture capture(network, fmt::format("{}weir dump -i near -w out.pcap {}", prefix, selection.flags));
    network.send("far", frames());
    const Frames written = finish(capture, warning);
    expect_equal(written.size(), expected.size(), "the number of packets");
    expect(sorted(written) == sorted(expected), "the frames that tcpdump selects from a file");
}

void require_that_bpf_needs_privilege() {
    if (read_file("/proc/sys/kernel/unprivileged_bpf_disabled") == "0\n") skip_test("this kernel lets anyone load BPF");
}

/// Whether the kernel takes these depends on its version and settings. The answer must not.
struct Demanding {
    const char* name;
    const char* expression;
    const char* in_file;
};
constexpr Demanding demanding[] = {
    {"a loop", "--literal ip6 protochain 17", "ip6 protochain 17"},
    {"a long list", "host $(echo 192.0.2.{0..255} 198.51.100.{0..255} | sed 's/ / or /g')",
     "net 192.0.2.0/24 or 198.51.100.0/24"},
};

void check_demanding(const Demanding& filter) {
    const Frames untagged = selected_by_tcpdump(frames(), "ip or ip6");
    const Network network;
    Capture capture(network, fmt::format("weir dump -i near -w out.pcap {}", filter.expression));
    network.send("far", untagged);
    expect(sorted(finish(capture, "listening on")) == sorted(selected_by_tcpdump(untagged, filter.in_file)),
           "the frames that tcpdump selects from a file");
}

/// The same frames are sent 1 time into `near`, 2 times out of it and 4 times over `lo`.
struct Path {
    const char* name;
    const char* flags;
    size_t copies;
    const char* warning = "";
};
constexpr Path paths[] = {
    {"both ways", "-i near udp port 53", 3},
    {"-Q in", "-i near -Q in udp port 53", 1},
    {"-Q out", "-i near -Q out udp port 53", 2},
    {"outbound", "-i near outbound and udp port 53", 2},
    {"loopback packets come once", "-i lo udp port 53", 4},
    {"any", "-i any udp port 53", 10},
    {"any, -Q out", "-i any -Q out udp port 53", 3},
    {"any, by index", "-i any ifindex 1 and udp port 53", 4},
    {"any, inbound", "-i any inbound and udp port 53", 7},
    {"any, version 1", "-i any -y LINUX_SLL outbound and udp port 53", 3},
    {"any, by a field that the kernel lacks", "-i any 'link[8:2] = 772' and udp port 53", 4, in_userland},
};

void check_path(const Path& path) {
    const Frames untagged = selected_by_tcpdump(frames(), "udp");
    const size_t wanted = selected_by_tcpdump(untagged, "udp port 53").size();
    const Network network;
    Capture capture(network, fmt::format("weir dump -w out.pcap {}", path.flags));
    for (const char* interface : {"far", "near", "near", "lo", "lo", "lo", "lo"}) network.send(interface, untagged);
    const size_t written = finish(capture, path.warning, SIGTERM).size();
    expect_equal(written, wanted * path.copies, "the number of packets");
    expect_equal(capture.folder().run("tcpdump -r out.pcap --count udp port 53").out,
                 fmt::format("{} packets\n", written));
}

/// Cooked lengths count a header that the kernel does not have, and version 1 gets the VLAN tag put back.
void cooked_answers_agree() {
    require_that_bpf_needs_privilege();
    const Network network;
    for (const std::string type : {"LINUX_SLL", "LINUX_SLL2"}) {
        const std::string command = "weir dump -w out.pcap -i any -Q in -y " + type + " 'tcp and len & 2 = 0'";
        Capture kernel(network, command);
        Capture userland(network, without_bpf + command);
        network.send("far", frames());
        const Frames written = finish(kernel);
        expect(!written.empty(), "some packets");
        expect_contains(userland.stop(SIGINT).err, "needs CAP_BPF");
        expect(sorted(written) == sorted(frames_of(userland.folder().read("out.pcap"))), "the same packets from both");
    }
}

void start_and_stop_in_a_flood() {
    const Network network;
    const Frames wanted = selected_by_tcpdump(frames(), dns);
    const std::jthread flood([&](const std::stop_token& done) {
        while (!done.stop_requested()) network.send("far", frames());
    });
    for (int round = 0; round < 3; ++round) {
        Capture capture(network, "weir dump -i near -w out.pcap ip and udp port 53");
        capture.wait_for_size("out.pcap", file_header_size + 1);
        for (const std::string& frame : finish(capture))
            expect(std::ranges::count(wanted, frame) > 0, "only packets that the filter selects");
    }
}

void drops_are_counted() {
    const Network network;
    Capture capture(network, "weir dump -i near -B 512 -w out.pcap");
    capture.signal(SIGSTOP);
    for (int round = 0; round < 5; ++round) network.send("far", frames());
    capture.signal(SIGCONT);
    const Finished finished = capture.stop(SIGINT);
    const size_t sent = 5 * frames().size();
    const size_t written = frames_of(capture.folder().read("out.pcap")).size();
    expect(written < sent, "some drops");
    expect_contains(finished.err, statistics(written, sent, sent - written));
}

void prints_until_the_limit() {
    const Network network;
    Capture capture(network, "weir dump -i near -c 3 -t -Z nobody arp");
    network.send("far", frames());
    const Finished finished = capture.wait();
    expect_equal(finished.status, 0, "the status");
    expect_equal(std::ranges::count(finished.out, '\n'), 3, "the number of lines");
    expect_contains(finished.out, "ARP, ");
    expect_contains(finished.err,
                    "weir: verbose output suppressed, use -v[v]... for full protocol decode\n"
                    "listening on near, link-type EN10MB (Ethernet), snapshot length 262144 bytes\n"
                    "3 packets captured\n");
}

void interface_disappears() {
    const Network network;
    Capture capture(network, "weir dump -i near -w out.pcap");
    network.send("far", frames());
    Scratch().run("ip link delete dev near");
    const Finished finished = capture.wait();
    expect_equal(finished.status, 1, "the status");
    expect_contains(finished.err, "near: The interface disappeared");
    expect_equal(frames_of(capture.folder().read("out.pcap")).size(), frames().size(), "the number of packets");
}

void interfaces_are_listed_and_numbered() {
    const Network network;
    const Scratch scratch;
    const std::string list = scratch.run("weir dump -D").out;
    expect_equal(list, scratch.run("tcpdump -D").out);
    const auto name_at = [&](std::string_view number) {
        const size_t start = list.find(number) + number.size();
        return list.substr(start, list.find(' ', start) - start);
    };
    expect_contains(Capture(network, "weir dump").stop(SIGINT).err, "listening on " + name_at("1."));
    expect_contains(Capture(network, "weir dump -i 2").stop(SIGINT).err, "listening on " + name_at("2."));
    expect_equal(scratch.run("weir dump -i near -d vlan 7").out, scratch.run("tcpdump -i near -d vlan 7").out);
}

struct Refused {
    const char* name;
    std::string command;
    const char* message;
};

std::vector<Refused> refusals() {
    return {
        {"no privilege", "setpriv --bounding-set=-all --inh-caps=-all weir dump -i near", "needs CAP_NET_RAW"},
        {"no such name", "weir dump -i nowhere", "nowhere: there is no such interface"},
        {"no such number", "weir dump -i 99", "interface 99: there is no such interface"},
        {"an interface that is down", "ip link set dev near down; weir dump -i near", "the interface is down"},
        {"a link type that it lacks", "weir dump -i near -y RAW", "leave -y out"},
        {"a header that any hides", "weir dump -i any ether dst 2:0:0:0:0:1", "capture on the Ethernet interface"},
        {"a bad expression", "weir dump -i near port", "syntax error"},
    };
}

void check_refusal(const Refused& refused) {
    const Network network;
    const Scratch scratch;
    const Finished finished = scratch.run(refused.command + " -w out.pcap");
    expect_contains(finished.err, refused.message);
    expect_equal(finished.status, 1, "the status");
    expect(!exists(scratch / "out.pcap"), "no output file");
}

const Suite kernel("dump live: in the kernel", [] {
    Cases cases = rows(selections, [](const Selection& selection) { check_selection(selection); });
    cases.push_back({"hardened, as after setcap", [] {
                         check_selection({"", "port 53", "port 53"},
                                         "setpriv --bounding-set=-perfmon,-sys_admin --inh-caps=-all ");
                     }});
    return cases;
});
const Suite userland("dump live: without CAP_BPF", [] {
    Cases cases = rows(selections, [](const Selection& selection) {
        require_that_bpf_needs_privilege();
        check_selection(selection, without_bpf, "needs CAP_BPF");
    });
    cases.push_back({"inbound is refused", [] {
                         require_that_bpf_needs_privilege();
                         check_refusal(
                             {"", std::string(without_bpf) + "weir dump -i near inbound", "use -Q in or -Q out"});
                     }});
    return cases;
});
const Suite anywhere("dump live: demanding filters", [] { return rows(demanding, check_demanding); });
const Suite directions("dump live: paths", [] { return rows(paths, check_path); });
const Suite refused("dump live: refused", [] { return rows(refusals(), check_refusal); });
const Suite others("dump live", [] {
    return Cases{
        {"cooked answers are the same in the kernel and in userland", cooked_answers_agree},
        {"nothing slips in or is lost when it starts and stops in a flood", start_and_stop_in_a_flood},
        {"drops are counted", drops_are_counted},
        {"it prints until -c is reached", prints_until_the_limit},
        {"the interface disappears", interface_disappears},
        {"interfaces are listed and numbered", interfaces_are_listed_and_numbered},
    };
});

}  // namespace
}  // namespace weir::test
