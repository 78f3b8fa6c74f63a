#include "tests/support/clang.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"
#include "tests/user/cli/run/workbench.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

constexpr const char* block_web = R"({"maps": {"blocked": [{"key": 80, "value": 1}]}})";

struct Example {
    const char* name;
    const char* script;  ///< web.json holds `block_web`.
    std::vector<const char*> parts;
};

std::vector<Example> examples() {
    return {
        {"tables",
         "weir run gate.o -r in.pcap --maps web.json",
         {"gate (xdp): 6 packets\n  verdict   packets  share\n  XDP_PASS        4  66.7%\n  XDP_DROP        2  33.3%\n",
          "  10.0.0.1    53       0      3\n  10.0.0.2    80       0      2\n",
          "sizes: percpu_array, 100 entries, 98 of them zero\n  key  value\n   45      3\n   46      2\n",
          "  others        1\n"}},
        {"a long map is cut", "weir run gate.o -r in.pcap --rows 1", {"53       0      3\n  and 1 more;"}},
        {"JSON is never cut",
         "weir run gate.o -r in.pcap --rows 1 --json",
         {"\"packets\": 6", "\"XDP_PASS\": 6", R"("port":80,"unused":0},"value":2})", R"({"key":99,"value":0})"}},
        {"a capture without packets", "head -c 24 in.pcap | weir run gate.o -r -", {"gate (xdp): 0 packets\n"}},
        {"a report can be loaded again",
         "weir run gate.o -r in.pcap --json | weir run gate.o -r in.pcap --maps -",
         {"53       0      6\n", "  others        2\n"}},
        {"JSON as Windows saves it",
         R"((printf '\xef\xbb\xbf'; sed 's/[{,]/&\r\n/g' web.json) | weir run gate.o -r in.pcap --maps -)",
         {"XDP_DROP        2"}},
        {"a listing", "weir dump -d 'port 53' | weir run - -r in.pcap", {"(socket)", "accept         3"}},
        {"assembly at a hook", "printf 'mov r0, 3\\nexit\\n' | weir run - -r in.pcap --hook xdp", {"XDP_TX"}},
        {"a verdict without a name",
         "printf 'mov r0, 77\\nexit\\n' | weir run - -r in.pcap --hook tc --json",
         {"\"77\": 6"}},
        {"the hook chooses the program",
         "weir run talk.o -r in.pcap --hook xdp --helper fib_lookup=7",
         {"routes (xdp)", "XDP_DROP"}},
        {"the program that is no tail call's target is chosen",
         "weir run chain.o -r in.pcap --json",
         {"\"program\": \"start\"", "\"XDP_DROP\": 2", "\"rounds\":33", R"({"key":2,"value":"again"})"}},
        {"members by name",
         R"(echo '{"maps": {"stages": [{"key": 0, "value": "drop"}], "sides": [{"key": 1, "value": "right"}]}}' |
            weir run chain.o -r in.pcap --maps - --json)",
         {"\"XDP_DROP\": 5", "\"right\": [\n      {\"key\":0,\"value\":4}"}},
        {"a stack keeps its order",
         R"(echo '{"maps": {"pile": [{"value": 1}, {"value": 2}]}}' |
            weir run helpers.o --program tc_context -r in.pcap --maps - --json)",
         {"{\"value\":1},\n      {\"value\":2}"}},
        {"events",
         "weir run talk.o --program events -r in.pcap --event ring=note",
         {"packet 2: ring: {size=46 port=80 unused=0}\n",
          "packet 2: samples: 2e00000000500000020000000001020000000002\n"}},
        {"events as JSON",
         "weir run talk.o --program events -r in.pcap --event 'samples=struct note' --json",
         {R"({"packet":6,"value":{"size":45,"port":53,"unused":0},"rest":"020000000001020000000002"})"}},
        {"printk stays text", "weir run talk.o --program prints -r in.pcap", {"packet 4: printk: 47 bytes \\x1b[2J\n"}},
        {"printk as JSON",
         "weir run talk.o --program prints -r in.pcap --json",
         {R"({"packet":4,"text":"47 bytes \u001b[2J"})"}},
        {"the clock is the capture's",
         "weir run talk.o --program tells_time -r in.pcap --json",
         {"\"answer\":49865000"}},
        {"a helper's answer",
         "weir run talk.o --program routes -r in.pcap --helper bpf_fib_lookup=0:00000000000000002a --json",
         {"\"XDP_TX\": 6", "\"answer\":42"}},
        {"a trace",
         "weir run gate.o -r in.pcap --maps web.json --set new_ttl=9 --trace 2",
         {"packet 2, 46 bytes:\n", "gate.c:", "packet[37:1] = 0x50", "packet[22:1] <- 0x09",
          "map_lookup_elem(blocked) = a pointer", "  verdict: XDP_DROP\n"}},
        {"a trace through tail calls",
         "weir run chain.o -r in.pcap --trace 2",
         {"tail call to drop", "return XDP_DROP;"}},
        {"a trace of a call that serves two maps",
         R"(printf '%s\n' '.hook tc' '.map '{odd,even}' array key 4 value 4 entries 1' \
                'ldxw r0, [r1]; lddw r1, map 0; jset r0, 1, look; lddw r1, map 1' \
                'look: stw [r10-4], 0; mov r2, r10; add r2, -4; call 1; mov r0, 0; exit' >two.s
            for packet in 1 2; do weir run two.s -r in.pcap --trace $packet; done)",
         {"map_lookup_elem(odd) = a pointer", "map_lookup_elem(even) = a pointer"}},
        {"a trace of a listing",
         "weir dump -d 'port 53' >dns.txt; weir run dns.txt -r in.pcap --trace 1",
         {"dns.txt:1 ", "packet[12:2] = 0x0800"}},
        {"coverage",
         R"sh(weir run gate.o -r in.pcap --coverage gate.info
              source=$(sed -n 's/^SF://p' gate.info | grep gate.c)
              grep "^DA:$(grep -n '++others' "$source" | cut -d: -f1)," gate.info | cut -d, -f2 | sed 's/^/others /'
              grep "^DA:$(grep -n 'ttl = new' "$source" | cut -d: -f1)," gate.info | cut -d, -f2 | sed 's/^/ttl /'
              tail -1 gate.info)sh",
         {"lines ran\n  instructions  share  line", "others 1\nttl 5\nend_of_record\n"}},
        {"an expectation that is met",
         "weir run gate.o -r in.pcap --json >good.json; weir run gate.o -r in.pcap --expect good.json",
         {"XDP_PASS"}},
        {"an expectation in part, and in another order",
         R"(echo '{"verdicts": {"XDP_DROP": 0, "XDP_PASS": 6},
            "maps": {"sizes": [{"value": 2, "key": 46}, {"key": 45, "value": 3}],
            "seen": [{"key": {"port": 80, "source": "10.0.0.2"}, "value": 2},
                     {"key": {"source": "10.0.0.1", "port": 53}, "value": 3}]}}' |
            weir run gate.o -r in.pcap --expect -)",
         {"XDP_PASS"}},
        {"an expectation that is not met",
         R"(weir run gate.o -r in.pcap --maps web.json --json >good.json
            head -c -61 in.pcap | weir run gate.o -r - --expect good.json 2>&1; echo "status $?")",
         {"good.json: 6 differences\n", "packets: expected 6, found 5\n", "verdicts.XDP_DROP: expected 2, found 0\n",
          "maps.sizes[45]: expected 3, found 2\n", "maps.blocked[80]: expected 1, found nothing\n", "status 1\n"}},
        {"an event that is not expected",
         R"(echo '{"events": {}}' | weir run talk.o --program events -r in.pcap --expect - --rows 2 2>&1
            echo "status $?")",
         {"events.ring[0]: expected nothing, found {\"packet\":1,", "and 10 more", "status 1\n"}},
        // The run cannot end before the signal, since the shell holds the pipe open.
        {"SIGINT reports what was done",
         R"(set -m; mkfifo feed; weir run talk.o --program prints -r feed >report & exec 3>feed; cat in.pcap >&3
            until grep -q 'packet 6' report; do sleep 0.02; done; kill -INT $!; wait $! && cat report)",
         {"prints (tc): 6 packets, then interrupted\n"}},
        {"progress on a terminal",
         R"(export SHELL=bash; script -qec '(head -c 85 in.pcap; for _ in {1..500}; do
                grep -q " packets" screen && break; sleep 0.1
                tail -c 61 in.pcap; done) | weir run gate.o -r -' /dev/null >screen
            cat screen)",
         {" packets\033[K", "\r\033[Kgate (xdp)"}},
    };
}

const Suite shown("cli/run/examples", [] {
    return rows(examples(), [](const Example& example) {
        const Workbench bench;
        bench.write("web.json", block_web);
        const std::string out = bench.output_of(example.script);
        for (const char* part : example.parts) expect_contains(out, part);
    });
});

void writes_packets_as_left() {
    const Workbench bench;
    bench.write("web.json", block_web);
    Frames left = six_frames();
    for (const size_t i : {0, 1, 2, 4, 5}) left[i][22] = 9;
    const std::string run = "weir run gate.o -r in.pcap --maps web.json --set new_ttl=9 -w - ";
    expect(bench.output_of(run) == whole_pcap_of(left), "every packet, with its time");
    expect(frames_of(bench.output_of(run + "--verdict drop")) == Frames{left[1], left[4]}, "the dropped packets");
    expect(frames_of(bench.output_of(run + "--verdict XDP_TX,2")).size() == 4, "the passed packets");
}

void socket_filter_cuts_packets() {
    const Frames written =
        frames_of(Workbench().output_of("printf 'mov r0, 20\\nexit\\n' | weir run - -r in.pcap -w - --verdict accept"));
    expect(written.size() == 6 && written[0] == six_frames()[0].substr(0, 20), "six packets of 20 bytes");
}

void seed_decides_random_numbers() {
    const Workbench bench;
    const auto roll = [&](int seed) {
        return bench.output_of(fmt::format("weir run talk.o --program rolls -r in.pcap --seed {}", seed));
    };
    expect(roll(1) == roll(1) && roll(1) != roll(2), "one result for each seed");
}

/// Large enough for several workers.
void batches_run_in_capture_order() {
    const Workbench bench;
    const std::string capture = whole_pcap_of(generated_frames(40'000));
    bench.write("in.pcap", capture);
    expect(capture.size() > 8 << 20, "a long capture");
    expect(bench.output_of("printf 'mov r0, 2\\nexit\\n' | weir run - --hook xdp -r in.pcap -w -") == capture,
           "the same file");
    const std::string run = "weir run helpers.o --program map_errors --json -r ";
    expect(bench.output_of(run + "in.pcap") == bench.output_of(run + "<(cat in.pcap)"), "the same maps from a pipe");
}

void other_links_become_ethernet() {
    const std::pair<uint32_t, std::string> links[] = {
        {101, ""}, {0, "\2\0\0\0"s}, {113, std::string(14, 'x') + "\x08\0"s}, {276, "\x08\0"s + std::string(18, 'x')}};
    const std::string packet = six_frames().front().substr(14);
    for (const auto& [link_type, header] : links) {
        const Workbench bench;
        bench.write("in.pcap", whole_pcap_of({header + packet}, {.link_type = link_type}));
        const Finished run = bench.run("weir run gate.o -r in.pcap -w out.pcap");
        expect_contains(run.err, "gets an Ethernet header");
        expect_contains(run.out, "10.0.0.1    53");
        expect(bench.read("out.pcap") == whole_pcap_of({std::string(12, '\0') + "\x08\0"s + packet}),
               "an Ethernet capture");
    }
}

void compressed_pcapng_of_two_links() {
    const Workbench bench;
    const Blocks b{.big_endian = true};
    bench.write("in", b.section() + b.interface() + b.packet(0, 1, ethernet_datagram(1)) + b.interface(b.raw_ip) +
                          b.packet(1, 2, raw_datagram(2)) + b.packet(0, 3, ethernet_datagram(3)));
    expect_contains(bench.run("zstd <in | weir run gate.o -r - -w out.pcap").err, "gets an Ethernet header");
    expect(frames_of(bench.read("out.pcap")) ==
               Frames{ethernet_datagram(1), std::string(12, '\0') + "\x08\0"s + raw_datagram(2), ethernet_datagram(3)},
           "three Ethernet frames");
}

void kept_type_decodes_events() {
    const Workbench bench;
    bench.write("one.o", compile_bpf(R"(#include "weir.h"
        const struct sighting { __u32 size; }* kept;
        struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } ring SEC(".maps");
        SEC("tc") int see(struct __sk_buff* skb) { return bpf_ringbuf_output(&ring, &(__u32){skb->len}, 4, 0); })"));
    expect_contains(bench.output_of("weir run one.o -r in.pcap"), "packet 4: ring: {size=47}\n");
}

void json_is_sorted_by_key() {
    const Workbench bench;
    bench.write("x.json", R"({"maps": {"results": [{"key": {"line": 256}, "value": 4}, {"key": {"line": 3}, "value": 2},
        {"key": {"line": 3, "value": -1}, "value": 1}, {"key": {"line": 10}, "value": 3}]}})");
    expect_equal(
        bench.output_of("head -c 24 in.pcap | weir run helpers.o --program tc_context -r - --maps x.json --json |"
                        "sed -n 's/.*line.*},.value.:\\(.\\).*/\\1/p'"),
        "1\n2\n3\n4\n");
}

const Suite results("cli/run/results", [] {
    return Cases{{"-w writes packets as the program left them", writes_packets_as_left},
                 {"a socket filter cuts packets", socket_filter_cuts_packets},
                 {"the seed decides random numbers", seed_decides_random_numbers},
                 {"a kept type decodes events", kept_type_decodes_events},
                 {"JSON is sorted by key", json_is_sorted_by_key},
                 {"batches run in capture order", batches_run_in_capture_order},
                 {"compressed pcapng of two links", compressed_pcapng_of_two_links},
                 {"other links become Ethernet", other_links_become_ethernet}};
});

}  // namespace
}  // namespace weir::test
