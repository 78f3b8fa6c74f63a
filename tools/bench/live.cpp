// Capturing from a veth pair while tcpreplay sends as fast as it can.
#include <fmt/core.h>
#include <net/ethernet.h>
#include <sched.h>

#include <regex>
#include <thread>

#include "tools/bench/filters.hpp"
#include "tools/bench/libpcap.hpp"
#include "tools/bench/sections.hpp"
#include "user/filter/expression.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

constexpr Sample replayed{"replayed", 50'000};
constexpr int loops = 4;
constexpr const char* sender = "sender";
constexpr const char* receiver = "receiver";
/// tcpdump sees the last packets only when its one-second timer fires. Stopping it sooner would count them as lost.
constexpr std::chrono::milliseconds time_to_drain{1200};

struct Outcome {
    double lost_percent;
    double cpu_milliseconds;
    double million_a_second;
};

/// The ends get no address, so the kernel sends nothing of its own over them.
void make_veth_pair(const Workshop& workshop) {
    workshop.run({"ip", "link", "add", sender, "type", "veth", "peer", "name", receiver});
    for (const char* end : {sender, receiver}) {
        workshop.run({"ip", "link", "set", end, "addrgenmode", "none"});
        workshop.run({"ip", "link", "set", end, "up"});
    }
}

/// Worked out from the traffic, so that loss does not rest on what a tool says of itself.
uint64_t packets_due_to_weir(const std::string& expression) {
    const auto filter = Expression(expression).for_file({DLT_EN10MB}, max_snap_length);
    traffic::Generator generator(replayed.options);
    uint64_t selected = 0;
    for (uint64_t i = 0; i < replayed.packets; ++i) selected += filter->selects(generator.next());
    return selected * loops;
}

uint64_t packets_due_to_tcpdump(const std::string& expression) {
    constexpr size_t tag_offset = 12, tag_size = 4;
    const LibpcapFilter filter(compile_literal(expression, DLT_EN10MB));
    traffic::Generator generator(replayed.options);
    std::vector<uint8_t> frame;
    uint64_t selected = 0;
    for (uint64_t i = 0; i < replayed.packets; ++i) {
        const Bytes bytes = generator.next().bytes;
        frame.assign(bytes.begin(), bytes.end());
        // The kernel takes the VLAN tag out before a filter sees the frame.
        if (load_big_endian<uint16_t>(&frame[tag_offset]) == ETHERTYPE_VLAN)
            frame.erase(frame.begin() + tag_offset, frame.begin() + tag_offset + tag_size);
        selected += filter.run({frame.data(), uint32_t(frame.size()), uint32_t(frame.size())}) != 0;
    }
    return selected * loops;
}

uint64_t packets_in(const Workshop& workshop, const std::filesystem::path& capture) {
    const Command count = workshop.dump(Tool::tcpdump, {"-r", capture, "--count"}, "");
    return std::stoull(workshop.run(count.words));
}

/// Returns the packets sent each second.
double replay(const Workshop& workshop) {
    const std::string report = workshop.run({"tcpreplay", "--topspeed", "--preload-pcap", "--no-flow-stats", "--loop",
                                             std::to_string(loops), "--intf1", sender, workshop.file_of(replayed)});
    std::smatch rate;
    if (!std::regex_search(report, rate, std::regex("([0-9.]+) pps"))) throw Error("tcpreplay", "gave no rate");
    return std::stod(rate[1]);
}

Outcome capture(const Workshop& workshop, Tool tool, const std::string& filter, uint64_t due) {
    const auto file = workshop.fresh_capture(tool);
    Child listener(workshop.dump(tool, {"-i", receiver, "-w", file}, filter));
    listener.await("listening on");
    const double rate = replay(workshop);
    std::this_thread::sleep_for(time_to_drain);
    listener.interrupt();
    const Cost cost = listener.wait();

    const uint64_t written = packets_in(workshop, file);
    if (written > due)
        throw Error(file.string(), fmt::format("holds {} packets, but \"{}\" selects only {}", written, filter, due));
    return {100.0 * (due - written) / due, cost.cpu_milliseconds, rate / 1e6};
}

}  // namespace

void measure_live(const Workshop& workshop, Summary& summary) {
    if (unshare(CLONE_NEWNET) != 0)
        return summary.not_measured("Live capture", "making a network namespace needs root");
    make_veth_pair(workshop);
    workshop.file_of(replayed);

    Table table(fmt::format("Live: -w while {} packets are replayed over veth at top speed", replayed.packets * loops),
                {"tcpdump Mpps", "lost %", "tcpdump CPU ms", "weir Mpps", "lost %", "weir CPU ms"});
    Filters filters = mixed_filters();
    filters.emplace_back();
    double worst_loss = 0;
    for (const std::string& filter : filters) {
        const Outcome tcpdump = capture(workshop, Tool::tcpdump, filter, packets_due_to_tcpdump(filter));
        const Outcome weir = capture(workshop, Tool::weir, filter, packets_due_to_weir(filter));
        table.add({tcpdump.million_a_second, tcpdump.lost_percent, tcpdump.cpu_milliseconds, weir.million_a_second,
                   weir.lost_percent, weir.cpu_milliseconds},
                  filter.empty() ? "(no filter)" : filter);
        worst_loss = std::max(worst_loss, weir.lost_percent);
    }
    summary.at_most("Live, packets lost, worst filter", worst_loss, 0, "%");
    summary.at_most("Live, CPU time as a multiple of tcpdump's", table.ratio("weir CPU ms", "tcpdump CPU ms"), 1, "x");
}

}  // namespace weir::bench
