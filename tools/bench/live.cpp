// Capturing from a veth pair while tcpreplay sends as fast as it can.
#include <fmt/core.h>
#include <net/ethernet.h>
#include <unistd.h>

#include <thread>

#include "tools/bench/filters.hpp"
#include "tools/bench/libpcap.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/wire.hpp"
#include "user/filter/expression.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

constexpr Sample replayed{"replayed", 50'000};
constexpr int loops = 4;

struct Outcome {
    double lost_percent;
    double cpu_milliseconds;
    double million_a_second;
};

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

Outcome capture(const Workshop& workshop, const Wire& wire, Tool tool, const std::string& filter, uint64_t due) {
    const auto file = workshop.fresh_capture(tool);
    Child listener(workshop.dump(tool, {"-i", Wire::receiver, "-w", file}, filter));
    listener.await("listening on");
    const double rate = wire.replay(workshop.file_of(replayed), loops);
    std::this_thread::sleep_for(Wire::time_to_drain);
    listener.interrupt();
    const Cost cost = listener.wait();

    const uint64_t written = packets_in(workshop, file);
    if (written > due)
        throw Error(file.string(), fmt::format("holds {} packets, but \"{}\" selects only {}", written, filter, due));
    return {100.0 * (due - written) / due, cost.cpu_milliseconds, rate / 1e6};
}

}  // namespace

void measure_live(const Workshop& workshop, Summary& summary) {
    if (geteuid() != 0) return summary.not_measured("Live capture", "making a network namespace needs root");
    const Wire wire(workshop);
    workshop.file_of(replayed);

    Table table(fmt::format("Live: -w while {} packets are replayed over veth at top speed", replayed.packets * loops),
                {"tcpdump Mpps", "lost %", "tcpdump CPU ms", "weir Mpps", "lost %", "weir CPU ms"});
    Filters filters = mixed_filters();
    filters.emplace_back();
    double worst_loss = 0;
    for (const std::string& filter : filters) {
        const Outcome tcpdump = capture(workshop, wire, Tool::tcpdump, filter, packets_due_to_tcpdump(filter));
        const Outcome weir = capture(workshop, wire, Tool::weir, filter, packets_due_to_weir(filter));
        table.add({tcpdump.million_a_second, tcpdump.lost_percent, tcpdump.cpu_milliseconds, weir.million_a_second,
                   weir.lost_percent, weir.cpu_milliseconds},
                  filter.empty() ? "(no filter)" : filter);
        worst_loss = std::max(worst_loss, weir.lost_percent);
    }
    summary.at_most("Live, packets lost, worst filter", worst_loss, 0, "%");
    summary.at_most("Live, CPU time as a multiple of tcpdump's", table.ratio("weir CPU ms", "tcpdump CPU ms"), 1, "x");
}

}  // namespace weir::bench
