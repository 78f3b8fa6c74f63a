// Attaching programs, what that adds to each packet, and reading a large map, beside bpftool.
#include <bpf/bpf.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/bench/hook_bench.hpp"
#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

constexpr uint32_t large_map_entries = 1'000'000;

double nanoseconds_a_packet(const Descriptor& program) {
    constexpr int repeats = 2'000'000;
    traffic::Generator generator;
    const Bytes frame = generator.next().bytes;
    return best_of(7, [&] {
        bpf_test_run_opts run{};
        run.sz = sizeof run;
        run.data_in = frame.data();
        run.data_size_in = frame.size();
        run.repeat = repeats;
        const double time = microseconds_for([&] { bpf_prog_test_run_opts(program.get(), &run); });
        if (run.retval != XDP_PASS) throw Error("BPF_PROG_TEST_RUN", "the packet did not pass");
        return time * 1000 / repeats;
    });
}

void time_attaching(const Workshop& workshop, const HookBench& bench, Summary& summary) {
    Table table("Attach: the whole of weir attach --detach --count, median", {"ms", "CPU ms"});
    double worst = 0;
    for (const std::filesystem::path& filter : workshop.filters()) {
        if (filter.stem() == "tls_names") continue;  // A socket's program cannot be detached.
        const auto attach_once = [&] {
            const Cost cost = Child(bench.attach(filter, {"--count"})).wait();
            bench.detach_all();
            return cost;
        };
        const Cost median = median_of(9, attach_once, &Cost::milliseconds);
        table.add({median.milliseconds, median.cpu_milliseconds}, filter.stem().string());
        worst = std::max(worst, median.milliseconds);
    }
    summary.at_most("Attach, slowest of filters/", worst, 20, "ms");
}

void time_packets(const Workshop& workshop, const HookBench& bench, Summary& summary) {
    constexpr int sharing = 8;
    const std::string plain = workshop.built("attach-programs/plain.o");
    const auto with = [&](int programs, const char* counting) {
        while (programs-- > 0) Child(bench.attach(plain, {"--hook", "xdp", counting})).wait();
        const Descriptor entry = bench.at_xdp();
        const double time = nanoseconds_a_packet(entry);
        bench.detach_all();
        return time;
    };
    const double by_bpftool = nanoseconds_a_packet(bench.loaded_by_bpftool(plain, "plain_xdp"));
    const double lone = with(1, "--no-count");
    const double counted = with(1, "--count");
    const double two = with(2, "--no-count");
    const double many = with(sharing, "--no-count");
    const double many_counted = with(sharing, "--count");
    Table table("Attach: ns a packet at XDP, by the kernel's test-run",
                {"bpftool", "lone", "counted", "2 sharing", fmt::format("{} sharing", sharing), "those counted"});
    table.add({by_bpftool, lone, counted, two, many, many_counted}, "a program that passes");
    summary.at_most("A lone program, beyond what bpftool's costs", lone - by_bpftool, 0.5, "ns");
    summary.note("A lone program with its verdicts counted, beyond that", counted - by_bpftool, "ns");
    summary.at_most("Sharing a hook, for each program", std::max((two - by_bpftool) / 2, (many - by_bpftool) / sharing),
                    10, "ns");
    summary.note("Sharing and counting, for each program", (many_counted - by_bpftool) / sharing, "ns");
}

void time_reading(const Workshop& workshop, const HookBench& bench, Summary& summary) {
    const uint32_t id = bench.attach_table(large_map_entries);
    const Command by_weir = workshop.command({workshop.weir(), "maps", "table", "--json"});
    const double weir = best_milliseconds(3, by_weir);
    if (nlohmann::json::parse(read_text(by_weir.out))["maps"]["table"].size() != large_map_entries)
        throw Error("weir maps", "it did not give every entry");
    const Command by_bpftool = workshop.command({"bpftool", "map", "dump", "id", std::to_string(id), "-j"});
    const double bpftool = best_milliseconds(2, by_bpftool);
    bench.detach_all();
    Table("Attach: a hash map of a million entries to a JSON file", {"bpftool ms", "weir ms"})
        .add({bpftool, weir}, "4-byte keys, 16-byte values");
    summary.at_least("Reading a million entries, against bpftool", bpftool / weir, 10);
}

}  // namespace

void measure_attach(const Workshop& workshop, Summary& summary) {
    if (const std::string_view obstacle = kernel_obstacle(); !obstacle.empty())
        return summary.not_measured("Attaching", obstacle);
    const HookBench bench(workshop);
    time_attaching(workshop, bench, summary);
    time_packets(workshop, bench, summary);
    time_reading(workshop, bench, summary);
}

}  // namespace weir::bench
