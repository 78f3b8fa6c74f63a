// The filter engines alone, over packets in memory.
#include <fmt/core.h>

#include <algorithm>

#include "tools/bench/dpdk.hpp"
#include "tools/bench/filters.hpp"
#include "tools/bench/race.hpp"
#include "tools/bench/sections.hpp"
#include "user/filter/code/generate.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/engine.hpp"

namespace weir::bench {
namespace {

constexpr size_t packet_count = Workload::packet_count;

enum class Call : uint8_t { singly, padded_batch, unpadded_batch };

struct Variant {
    const char* name;
    EngineKind kind;
    Call call;
};

/// Padding matters only to lanes.
constexpr Variant variants[] = {
    {"interpreter", EngineKind::interpreter, Call::padded_batch},
    {"singly", EngineKind::scalar, Call::singly},
    {"scalar", EngineKind::scalar, Call::padded_batch},
    {"avx2", EngineKind::avx2, Call::padded_batch},
    {"avx2 unpadded", EngineKind::avx2, Call::unpadded_batch},
    {"avx512", EngineKind::avx512, Call::padded_batch},
    {"avx512 unpadded", EngineKind::avx512, Call::unpadded_batch},
};

struct Target {
    const char* work;
    const char* variant;
    const char* peer;
    double ratio;
    const char* needs;
};

constexpr Target targets[] = {
    {"AVX-512 batches against libpcap", "avx512", "libpcap", 10, "AVX-512"},
    {"AVX-512 batches against DPDK", "avx512", "DPDK", 5, "AVX-512"},
    {"AVX2 batches against DPDK", "avx2", "DPDK", 2.5, "AVX2"},
    {"One packet at a time against DPDK", "singly", "DPDK", 1, "a JIT"},
};

Contender::Run weir_run(const Variant& variant, const Verified& program, const Workload& workload) {
    if (!cpu_supports(variant.kind)) return {};
    const auto engine = std::make_shared<const Engine>(program, variant.kind);
    if (variant.call == Call::singly) return [=, &workload](uint32_t* out) { workload.run_singly(*engine, out); };
    return [=, batch = workload.batch(variant.call == Call::padded_batch)](uint32_t* out) { engine->run(batch, out); };
}

Verified own_program(const std::string& expression) {
    const filter::Parsed parsed(expression);
    filter::Meaning meaning(parsed, {{DLT_EN10MB}});
    return generate(meaning, meaning.of(parsed.tree.root), {.selected = max_snap_length}).program;
}

/// libpcap's answers are the right ones for IPv4 that has no tag, or only the one that it was told of.
void check_against_libpcap(const std::string& expression, const Contender& weir, const Contender& libpcap,
                           const Batch& batch, bool all_tagged) {
    for (size_t i = 0; i < batch.count; ++i) {
        const bool is_plain = load_big_endian<uint16_t>(batch.data[i] + (all_tagged ? 16 : 12)) == 0x0800;
        if (is_plain && weir.verdicts[i] != libpcap.verdicts[i])
            throw Error(expression, fmt::format("weir disagrees with libpcap on packet {}", i + 1));
    }
}

void measure_filter(const std::string& expression, const Workload& workload, bool all_tagged, Mbufs& mbufs,
                    Table& table) {
    const Verified program = own_program(expression);
    LibpcapFilter libpcap(compile_literal(for_libpcap(expression, all_tagged), DLT_EN10MB));
    const DpdkFilter dpdk(libpcap.program());

    std::vector<Contender> contenders(2);
    contenders[0].run = [&](uint32_t* out) { workload.run_singly(libpcap, out); };
    if (dpdk.compiled()) contenders[1].run = [&](uint32_t* out) { dpdk.run(mbufs, out); };
    for (const Variant& variant : variants) contenders.push_back({weir_run(variant, program, workload)});
    Contender& reference = contenders[2];
    reference.rounds = 1;
    const std::vector<Figure> times = race(contenders);

    check_against_libpcap(expression, reference, contenders[0], workload.batch(), all_tagged);
    for (size_t i = 2; const Variant& variant : variants)
        if (const size_t wrong = contenders[i++].disagreements(reference))
            throw Error(expression,
                        fmt::format("\"{}\" disagrees with the interpreter on {} packets", variant.name, wrong));

    const size_t selected = packet_count - std::ranges::count(reference.verdicts, 0U);
    std::string label = fmt::format("{} [selects {:.1f}%]", expression, 100.0 * selected / packet_count);
    if (!dpdk.compiled()) label += " [DPDK refuses it]";
    if (const size_t wrong = contenders[1].disagreements(contenders[0]))
        label += fmt::format(" [DPDK is wrong on {} packets]", wrong);
    table.add(times, label);
}

void measure_on(std::string_view traffic_name, const traffic::Mix& mix, Summary& summary) {
    const Workload workload({.mix = mix});
    Mbufs mbufs(workload.batch());

    std::vector<std::string> columns{"libpcap", "DPDK"};
    for (const Variant& variant : variants) columns.emplace_back(variant.name);
    Table table(fmt::format("Engines: ns a packet, over {} {} packets in memory. weir runs batches, except \"singly\".",
                            packet_count, traffic_name),
                columns);
    for (const std::string& expression : mixed_filters())
        measure_filter(expression, workload, mix.tagged_percent == 100, mbufs, table);
    table.print_means();

    for (const Target& target : targets) {
        const std::string work = fmt::format("{}, {} traffic", target.work, traffic_name);
        if (table.ratio("libpcap", target.variant)) {
            summary.at_least(work, table.ratio(target.peer, target.variant), target.ratio);
        } else {
            summary.not_measured(work, fmt::format("this CPU lacks {}", target.needs));
        }
    }
}

}  // namespace

void measure_engines(const Workshop&, Summary& summary) {
    measure_on("mixed", {}, summary);
    measure_on("tagged", {.tagged_percent = 100}, summary);
    measure_on("IPv6", {.ipv6_percent = 100}, summary);
}

}  // namespace weir::bench
