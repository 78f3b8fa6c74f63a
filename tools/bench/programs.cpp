// The programs in filters/: running them beside uBPF and the kernel, starting them, and `weir run`.
#include <fmt/format.h>

#include <algorithm>

#include "tools/bench/corpus.hpp"
#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/ubpf.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/instance.hpp"

namespace weir::bench {
namespace {

namespace fs = std::filesystem;

/// Those that do little but parse headers and use maps, and leave the packet as it was for the next repeat.
constexpr std::string_view map_heavy[] = {"blocklist", "flows", "retransmits", "syn_limit", "talkers"};

/// A tenth of the clients, and ten thousand prefixes that the traffic is unlikely to meet.
void add_rules(Map& rules) {
    constexpr uint8_t block[16]{};
    const bool ipv6 = rules.spec().key_size > 8;
    const auto add = [&](uint32_t length, Bytes address) {
        rules.set(traffic::Buffer().u32(swap_bytes(length)).bytes(address).view(), block);
    };
    traffic::Random random(1);
    for (int i = 0; i < 10'000; ++i) {
        const uint32_t length = ipv6 ? random.between(32, 64) : random.between(16, 32);
        add(length, traffic::Buffer().noise(ipv6 ? 16 : 4, random).view());
    }
    for (uint32_t client = 0; client < 15'000; client += 10) {
        const traffic::Host host = traffic::client_host(client);
        ipv6 ? add(128, host.ipv6) : add(32, host.ipv4);
    }
}

/// The busiest servers.
void add_translations(Map& translations) {
    const auto mapped = [](const traffic::Host& host) {
        return traffic::Buffer().zeros(10).u16(0xffff).bytes(host.ipv4);
    };
    for (uint32_t server = 0; server < 1000; ++server) {
        const traffic::Host from = traffic::server_host(server), to = traffic::server_host(server + 10'000);
        translations.set(mapped(from).view(), mapped(to).view());
        translations.set(from.ipv6, to.ipv6);
    }
}

std::shared_ptr<MapStore> configured_maps(const Verified& program) {
    const auto maps = std::make_shared<MapStore>(program.program().maps);
    for (const char* name : {"ipv4_rules", "ipv6_rules"})
        if (Map* rules = maps->named(name)) add_rules(*rules);
    if (Map* translations = maps->named("translations")) add_translations(*translations);
    return maps;
}

bool same_contents(const MapStore& one, const MapStore& other) {
    const auto contents = [](Map& map) {
        std::map<std::string, std::string> entries;
        map.for_each([&](Bytes key, Bytes value) { entries[{key.begin(), key.end()}] = {value.begin(), value.end()}; });
        return entries;
    };
    for (MapIndex index = 0; index < one.specs().size(); ++index)
        if (contents(*one.at(index)) != contents(*other.at(index))) return false;
    return true;
}

void compare_with_ubpf(const Workshop& workshop, const Workload& workload, Summary& summary) {
    const auto library = location("UBPF");
    Table table(fmt::format("Programs: ns a packet, over {} packets in memory", Workload::packet_count),
                {"uBPF", "weir", "ratio"});
    for (const fs::path& file : workshop.filters()) {
        const Verified program = verified(object_in(file).programs.at(0));
        const auto maps = configured_maps(program), ubpf_maps = configured_maps(program);
        std::optional<UbpfProgram> ubpf;

        std::vector<Contender> contenders(2);
        contenders[1].run = jit_run(program, workload, maps);
        if (library) {
            ubpf.emplace(*library, program, *ubpf_maps);
            contenders[0].run = [&](uint32_t* out) { ubpf->run(workload.batch(), workload.times_ns(), out); };
        }
        race(contenders);
        if (ubpf && (contenders[0].disagreements(contenders[1]) || !same_contents(*maps, *ubpf_maps)))
            throw Error(file.string(), "weir's verdicts or maps differ from uBPF's");
        const Figure peer = contenders[0].nanoseconds, weir = contenders[1].nanoseconds;
        table.add({peer, weir, over(peer, weir)}, file.stem().string());
    }
    table.print_means();

    constexpr std::string_view work = "Running filters/, against uBPF's JIT";
    if (!library) return summary.not_measured(work, "set UBPF to its shared library");
    summary.at_least(work, table.mean("ratio"), 2);
    summary.at_least("The same, for the worst program", table.least("ratio"), 1);
}

/// Every map-heavy program acts on a SYN.
Bytes first_ipv4_syn(const Batch& batch) {
    for (size_t i = 0; i < batch.count; ++i) {
        const Bytes frame(batch.data[i], batch.captured[i]);
        if (frame[12] == 0x08 && frame[14] == 0x45 && frame[23] == 6 && frame[47] == 0x02) return frame;
    }
    throw Error("the generated traffic", "has no SYN");
}

void compare_with_kernel(const Workshop& workshop, const Workload& workload, Summary& summary) {
    constexpr std::string_view work = "Running the map-heavy ones, against the kernel's JIT";
    if (!kernel_obstacle().empty()) return summary.not_measured(work, kernel_obstacle());
    const Bytes frame = first_ipv4_syn(workload.batch());
    const std::vector<const uint8_t*> data(Workload::packet_count, frame.data());
    const std::vector<uint32_t> sizes(Workload::packet_count, frame.size());
    const Batch repeats{data.data(), sizes.data(), sizes.data(), Workload::packet_count};

    Table table("Programs: ns for one SYN, repeated, with the maps as those packets leave them",
                {"test-run's loop", "kernel without it", "weir", "ratio"});
    for (const fs::path& file : workshop.filters()) {
        if (std::ranges::count(map_heavy, file.stem().string()) == 0) continue;
        const Verified program = verified(object_in(file).programs.at(0));
        const auto maps = configured_maps(program);
        Instance instance({program}, maps);

        std::vector<Contender> contenders(3);
        Contender &kernel = contenders[0], &empty = contenders[1], &weir = contenders[2];
        // The kernel's clock is not the capture's, so the maps are filled at a time that is past for both.
        instance.run(0, workload.batch(), nullptr, weir.verdicts.data());
        kernel.run = kernel_run(program, *maps, frame);
        empty.run = empty_kernel_run(*program.program().hook, frame);
        weir.run = [&](uint32_t* out) { instance.run(0, repeats, workload.times_ns(), out); };
        race(contenders);
        if (kernel.verdicts.back() != weir.verdicts.back())
            throw Error(file.string(), "weir's verdict differs from the kernel's");

        const double net = *kernel.nanoseconds - *empty.nanoseconds;
        table.add({empty.nanoseconds, net, weir.nanoseconds, net / *weir.nanoseconds}, file.stem().string());
    }
    table.print_means();
    summary.at_least(work, table.mean("ratio"), 2);
}

void measure_starting(const Workshop& workshop, Summary& summary) {
    Table table("Programs: us from an object's bytes to machine code", {"load", "verify", "maps", "compile", "all"});
    for (const fs::path& file : workshop.filters()) {
        const std::string bytes = read_text(file);
        std::vector<Figure> best(5, INFINITY);
        for (int round = 0; round < 20; ++round) {
            Object object;
            std::vector<Verified> programs;
            std::shared_ptr<MapStore> maps;
            std::optional<Instance> instance;
            const double load = microseconds_for([&] { object = read_object(bytes_of(bytes), file.string()); });
            const double verify = microseconds_for([&] { programs.push_back(verified(object.programs.at(0))); });
            const double make_maps = microseconds_for([&] { maps = std::make_shared<MapStore>(object.maps); });
            const double compile = microseconds_for([&] { instance.emplace(std::move(programs), maps).compile(0); });
            const double all = load + verify + make_maps + compile;
            if (all < best.back()) best = {load, verify, make_maps, compile, all};
        }
        table.add(best, file.stem().string());
    }
    table.print_means();
    summary.at_most("Loading, verifying and compiling one of filters/", *table.mean("all") / 1000, 1, " ms");
}

void measure_weir_run(const Workshop& workshop, Summary& summary) {
    const fs::path capture = workshop.file_of(full_size);
    const Command count = workshop.dump(Tool::weir, {"-r", capture, "--count"}, "");

    Table table(fmt::format("Programs: ms for {}", workshop.describe(full_size)), {"dump --count", "run", "ratio"});
    for (const fs::path& file : workshop.filters()) {
        const double reading = best_milliseconds(2, count);
        const double running = best_milliseconds(2, workshop.command({workshop.weir(), "run", file, "-r", capture}));
        table.add({reading, running, running / reading}, file.stem().string());
    }
    table.print_means();
    summary.note("weir run's time over dump --count's", *table.mean("ratio"), "x");
    summary.note("The same, for the lightest program", *table.least("ratio"), "x");
}

}  // namespace

void measure_programs(const Workshop& workshop, Summary& summary) {
    const Workload workload;
    compare_with_ubpf(workshop, workload, summary);
    compare_with_kernel(workshop, workload, summary);
    measure_starting(workshop, summary);
    measure_weir_run(workshop, summary);
}

}  // namespace weir::bench
