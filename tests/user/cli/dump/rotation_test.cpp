#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "tests/user/cli/dump/network.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"
#include "user/capture/file_series.hpp"
#include "user/capture/pcap_writer.hpp"

namespace weir::test {
namespace {

/// 100 packets, of which eight fill a file of -C 1k exactly.
Frames numbered_frames(size_t from = 0, size_t to = 100) {
    Frames frames;
    for (size_t i = from; i < to; ++i) frames.push_back(fmt::format("{:109}", i));
    return frames;
}

struct Series : Scratch {
    Series() {
        write("in", pcap_of(numbered_frames()));
        std::filesystem::create_directory(*this / "out");
    }

    std::string succeed(std::string_view script) const {
        const Finished finished = run(fmt::format("set -e; cd out; {}", script));
        expect_equal(finished.status, 0, "the status, after " + finished.err);
        return finished.out;
    }
    std::string names() const { return succeed("ls -Av | xargs"); }
    Frames merged() const {
        return frames_of(succeed("find . -type f | weir dump -V - -w ../all.pcap; cat ../all.pcap"));
    }
};

void size_bounds_each_file() {
    const Series series;
    series.succeed("weir dump -r ../in -C 1k -w a");
    expect_equal(series.names(), "a a1 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11 a12\n");
    expect(frames_of(series.read("out/a1")) == numbered_frames(8, 16), "as many packets as fit");
    expect(series.merged() == numbered_frames(), "every packet");
}

void packet_above_the_size_gets_a_file() {
    const Series series;
    series.write("in", pcap_of({std::string(2000, 'a'), std::string(2000, 'b')}));
    series.succeed("weir dump -r ../in -C 1k -w a");
    expect_equal(series.names(), "a a1\n");
}

void ring_keeps_the_newest() {
    const Series series;
    series.succeed("weir dump -r ../in -C 1k -W 11 -w a");
    expect_equal(series.names(), "a00 a01 a02 a03 a04 a05 a06 a07 a08 a09 a10\n");
    expect(series.merged() == numbered_frames(16), "the last eleven files' packets");
}

void ring_counts_what_the_program_makes() {
    const Series series;
    series.write("slow", "#!/bin/sh\nsleep 0.02; gzip \"$1\"; ls | sed 's/.gz//' | sort -u | wc -l >>../counts");
    for (int run = 0; run < 2; ++run) series.succeed("chmod +x ../slow; weir dump -r ../in -C 1k -W 3 -z ../slow -w a");
    expect_equal(series.names(), "a0.gz a1.gz a2.gz\n");
    expect_equal(series.succeed("sort -n ../counts | tail -1"), "3\n");
    expect(series.merged() == numbered_frames(80), "the last three files' packets");
}

void names_stay_text() {
    const Series series;
    series.succeed("weir dump -r ../in -c 9 -C 1k -z gzip -w '-a b;$(touch x)%S'");
    expect_equal(series.succeed("LC_ALL=C ls -A"), "-a b;$(touch x)%S.gz\n-a b;$(touch x)%S1.gz\n");
}

void failing_program_loses_nothing() {
    const Series series;
    expect_contains(series.succeed("weir dump -r ../in -C 8k -z false -w a 2>&1"), "false a1: failed with status 1");
    expect(series.merged() == numbered_frames(), "every packet");
}

void each_pcapng_file_stands_alone() {
    const Series series;
    const Blocks b;
    std::string file = b.section(b.comment("title")) + b.interface() + b.packet(0, 0, ethernet_datagram(1)) +
                       b.interface(b.raw_ip, b.option(2, "tun0"));
    for (uint32_t i = 1; i < 40; ++i) file += b.packet(1, i, raw_datagram(2));
    series.write("in", file);
    series.succeed("weir dump -r ../in -C 1k -w a");
    expect_equal(series.succeed("grep -l title * | xargs grep -l tun0 | xargs; find * -size +1024c"), "a a1 a2\n");
    expect_equal(series.succeed("ls | weir dump -V - --count udp port 2"), "39 packets\n");
}

void unwritable_folder_is_found_at_once() {
    require_root("to change user");
    const Series series;
    // The first file could be written over, but the second could not be made.
    const Finished finished = series.run(R"(
        chmod 755 . out; echo precious >out/a; chmod 666 out/a
        weir dump -r in -Z nobody -C 100 -w out/a)");
    expect_contains(finished.err, "out/a: Permission denied");
    expect_equal(series.read("out/a"), "precious\n");
}

/// The three take seconds, so they run side by side. Their input stays open, and says nothing after its packets.
void clock_runs_while_idle() {
    const Series series;
    series.succeed(R"(
        start() { mkfifo ../$1; weir dump -r ../$1 "${@:2}" & exec {pipe}>../$1; cat ../in >&$pipe; }
        start counted -G 1 -W 3 -w %s/counted; counted=$!
        start same -G 1 -W 2 -w same; same=$!
        start ring -G 1 -C 8k -W 2 -w ring-%s-; ring=$!
        wait $counted
        wait $same
        until [[ $(cat ring-* | wc -c) == 48 ]]; do sleep 0.01; done
        kill $ring
        wait $ring)");
    expect_equal(series.succeed("ls */counted | wc -l; ls ring-* | wc -l; ls same* | xargs"), "3\n2\nsame same1\n");
    for (const char* names : {"*/counted", "same*"})
        expect(frames_of(series.succeed(fmt::format("ls {} | weir dump -V - -w -", names))) == numbered_frames(),
               "every packet");
}

void failure_on_the_clock_ends_the_run() {
    const Series series;
    const Finished finished = series.run(R"(
        mkfifo pipe
        weir dump -r pipe -G 1 -w out/a &
        exec 3>pipe
        cat in >&3
        until [[ -e out/a ]]; do sleep 0.01; done
        mv out gone
        wait $!)");
    expect_contains(finished.err, "No such file or directory");
    expect_equal(finished.status, 1, "the status");
}

void killed_capture_leaves_whole_files() {
    const Network network;
    Capture capture(network, "weir dump -i far --immediate-mode -s 200 -C 1k -w a.pcapng");
    const Frames sent = numbered_frames(0, 20);
    network.send("near", sent);
    const auto all = [&] { return capture.folder().run("ls a.* | weir dump -V - -w all.pcap && cat all.pcap").out; };
    for (int tries = 0; tries < 500 && all().size() < pcap_of(sent).size();) ++tries;
    capture.stop(SIGKILL);
    Frames written = frames_of(all());
    std::ranges::sort(written);
    expect(written == sent, "every packet");
    expect_contains(capture.folder().read("a.pcapng2"), "far");
}

void repeated_hour_replaces_nothing() {
    const Series folder;
    // Summer time, of two seconds, ends when the local clock reaches 00:00:03 on the second day of 1970.
    const std::string zone = std::getenv("TZ") ? std::getenv("TZ") : ":/etc/localtime";
    setenv("TZ", "AAA0BBB-0:0:2,0/0,1/0:0:3", 1);
    tzset();
    const auto open = [](Output output) {
        return std::make_unique<PcapWriter>(std::move(output), FileHeader{}, Precision::micro);
    };
    FileSeries series(folder / "out" / "%S", {.period = std::chrono::seconds(1)}, {}, open, {});
    for (std::time_t time = 86'399; time < 86'404; ++time) series.begin_file(time)->close();
    setenv("TZ", zone.c_str(), 1);
    tzset();
    expect_equal(folder.succeed("LC_ALL=C ls | xargs"), "01 01+0000 02 02+0000 03\n");
}

const Suite rotating("dump rotation", [] {
    return Cases{
        {"-C bounds each file", size_bounds_each_file},
        {"a packet above the size gets a file", packet_above_the_size_gets_a_file},
        {"-W keeps the newest", ring_keeps_the_newest},
        {"-W counts what -z makes", ring_counts_what_the_program_makes},
        {"names stay text", names_stay_text},
        {"a failing program loses nothing", failing_program_loses_nothing},
        {"each pcapng file stands alone", each_pcapng_file_stands_alone},
        {"an unwritable folder is found at once", unwritable_folder_is_found_at_once},
        {"the clock runs while the input is idle", clock_runs_while_idle},
        {"a repeated hour replaces nothing", repeated_hour_replaces_nothing},
        {"a failure on the clock ends the run", failure_on_the_clock_ends_the_run},
    };
});
const Suite rotating_live("dump live rotation",
                          [] { return Cases{{"SIGKILL leaves whole files", killed_capture_leaves_whole_files}}; });

}  // namespace
}  // namespace weir::test
