// Attaching programs, what that adds to each packet, and reading a large map, beside bpftool.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/bench/hook_bench.hpp"
#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "user/attach/kernel_objects.hpp"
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
    constexpr int tries = 9;
    Table table("Attach: the whole of weir attach --detach --count, median", {"ms", "CPU ms"});
    double worst = 0;
    for (const std::filesystem::path& filter : workshop.filters()) {
        if (filter.stem() == "tls_names") continue;  // A socket's program cannot be detached.
        std::vector<Cost> costs;
        for (; costs.size() < tries; bench.detach_all())
            costs.push_back(Child(bench.attach(filter, {"--count"})).wait());
        std::ranges::sort(costs, {}, &Cost::milliseconds);
        table.add({costs[tries / 2].milliseconds, costs[tries / 2].cpu_milliseconds}, filter.stem().string());
        worst = std::max(worst, costs[tries / 2].milliseconds);
    }
    summary.at_most("Attach, slowest of filters/", worst, 20, "ms");
}

void time_packets(const HookBench& bench, Summary& summary) {
    constexpr int sharing = 8;
    const std::string plain = bench.object("attach-programs/plain.o");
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
    const double weir = best_of(3, [&] { return Child(by_weir).wait().milliseconds; });
    if (nlohmann::json::parse(read_text(by_weir.out))["maps"]["table"].size() != large_map_entries)
        throw Error("weir maps", "it did not give every entry");
    const Command by_bpftool = workshop.command({"bpftool", "map", "dump", "id", std::to_string(id), "-j"});
    const double bpftool = best_of(2, [&] { return Child(by_bpftool).wait().milliseconds; });
    bench.detach_all();
    Table("Attach: a hash map of a million entries to a JSON file", {"bpftool ms", "weir ms"})
        .add({bpftool, weir}, "4-byte keys, 16-byte values");
    summary.at_least("Reading a million entries, against bpftool", bpftool / weir, 10);
}

}  // namespace

HookBench::HookBench(const Workshop& workshop) : workshop_(workshop), pins_(workshop.kept("pins")) {
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0) throw system_error("making namespaces");
    std::filesystem::create_directories(pins_);
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("bpf", pins_.c_str(), "bpf", 0, nullptr) != 0)
        throw system_error("mounting a BPF file system");
    setenv("WEIR_PINS", pins_.c_str(), 1);
    workshop.run({"ip", "link", "add", device, "type", "veth", "peer", "name", "unhooked"});
}

Command HookBench::attach(const std::string& object, const Words& options) const {
    Words words{workshop_.weir(), "attach", object, "--dev", device, "--detach"};
    words.insert(words.end(), options.begin(), options.end());
    return workshop_.command(words);
}

uint32_t HookBench::attach_table(uint32_t entries) const {
    Child(attach(object("attach-programs/large.o"), {"--hook", "xdp"})).wait();
    const auto listed = nlohmann::json::parse(workshop_.run({workshop_.weir(), "list", "--json"}));
    const uint32_t id = listed["attachments"][0]["maps"]["table"];
    const Descriptor table = attach::open_map(id);
    for (uint32_t key = 0; key < entries; ++key)
        attach::write_entry(table.get(), key, std::array<uint64_t, 2>{key % 1000, key * 3ULL}.data());
    return id;
}

Descriptor HookBench::at_xdp() const {
    uint32_t id = 0;
    bpf_xdp_query_id(static_cast<int>(if_nametoindex(device)), 0, &id);
    return attach::open_program(id);
}

Descriptor HookBench::loaded_by_bpftool(const std::string& object, const char* program) const {
    workshop_.run({"bpftool", "prog", "loadall", object, bpftool_pins()});
    Descriptor loaded(bpf_obj_get((bpftool_pins() / program).c_str()));
    std::filesystem::remove_all(bpftool_pins());
    return loaded;
}

void measure_attach(const Workshop& workshop, Summary& summary) {
    if (const std::string_view obstacle = kernel_obstacle(); !obstacle.empty())
        return summary.not_measured("Attaching", obstacle);
    const HookBench bench(workshop);
    time_attaching(workshop, bench, summary);
    time_packets(bench, summary);
    time_reading(workshop, bench, summary);
}

}  // namespace weir::bench
