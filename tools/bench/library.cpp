#include "tools/bench/library.hpp"

#include <fmt/core.h>

#include <fstream>

#include "tools/bench/dpdk.hpp"
#include "tools/bench/filters.hpp"
#include "tools/bench/sections.hpp"
#include "user/capture/libpcap.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/engine.hpp"

namespace weir::bench {
namespace {

Owned<weir_filter> compiled(const std::string& expression, unsigned flags = 0) {
    weir_filter* filter = nullptr;
    require_ok(weir_filter_compile(&filter, expression.c_str(), DLT_EN10MB, flags));
    return {filter, weir_filter_free};
}

struct PcapProgram : bpf_program {
    explicit PcapProgram(const std::string& expression) {
        const PcapHandle handle = open_dead_handle(DLT_EN10MB, max_snap_length);
        if (pcap_compile(handle.get(), this, expression.c_str(), 1, 0) != 0)
            throw Error(expression, pcap_geterr(handle.get()));
    }
    PcapProgram(const PcapProgram&) = delete;
    PcapProgram& operator=(const PcapProgram&) = delete;
    ~PcapProgram() { pcap_freecode(this); }
};

Contender singly(const weir_filter* filter, const Batch& batch) {
    return {[=](uint32_t* out) {
        for (size_t i = 0; i < batch.count; ++i)
            out[i] = weir_filter_match(filter, batch.data[i], batch.captured[i], batch.length[i]);
    }};
}

Contender singly(const PcapProgram& program, const Batch& batch) {
    return {[=, &program](uint32_t* out) {
        for (size_t i = 0; i < batch.count; ++i) {
            const pcap_pkthdr header{{}, batch.captured[i], batch.length[i]};
            out[i] = pcap_offline_filter(&program, &header, batch.data[i]) != 0;
        }
    }};
}

Contender in_batches(const weir_filter* filter, const Batch& batch, size_t size = Workload::packet_count) {
    return {[=](uint32_t* out) {
        for (size_t at = 0; at < batch.count; at += size) {
            const weir_batch part =
                for_library({batch.data + at, batch.captured + at, batch.length + at, size, batch.padded});
            require_ok(weir_filter_match_batch(filter, &part, out + at));
        }
    }};
}

void race_filter(const std::string& expression, const Workload& workload, bool all_tagged, Mbufs& mbufs, Table& table) {
    const PcapProgram theirs(for_libpcap(expression, all_tagged));
    const DpdkFilter dpdk(theirs);
    const auto own = compiled(expression), literal = compiled(for_libpcap(expression, all_tagged), WEIR_LITERAL);
    const Batch batch = workload.batch();
    std::vector<Contender> contenders{singly(theirs, batch),           {},
                                      singly(literal.get(), batch),    singly(own.get(), batch),
                                      in_batches(own.get(), batch),    in_batches(own.get(), workload.batch(false)),
                                      in_batches(own.get(), batch, 32)};
    if (dpdk.compiled()) contenders[1].run = [&](uint32_t* out) { dpdk.run(mbufs, out); };
    table.add(race(contenders), expression);

    if (contenders[2].disagreements(contenders[0])) throw Error(expression, "WEIR_LITERAL disagrees with libpcap");
    for (const Contender& batches : std::span(contenders).subspan(4))
        if (batches.disagreements(contenders[3])) throw Error(expression, "batches disagree with single calls");
}

void race_filters(std::string_view name, const traffic::Options& traffic, Summary& summary) {
    const Workload workload(traffic);
    Mbufs mbufs(workload.batch());
    Table table(fmt::format("libweir: ns a packet, over {} {} packets in memory. \"literal\" is also one at a time.",
                            Workload::packet_count, name),
                {"libpcap", "DPDK", "literal", "singly", "batch", "unpadded", "by 32"});
    for (const std::string& expression : mixed_filters())
        race_filter(expression, workload, traffic.mix.tagged_percent == 100, mbufs, table);
    table.print_means();

    const auto judge = [&](const char* call, const char* peer, double target) {
        summary.at_least(fmt::format("libweir, {}, against {}, {} packets", call, peer, name), table.ratio(peer, call),
                         target);
    };
    const bool is_wide = fastest_engine() == EngineKind::avx512;
    judge("singly", "libpcap", 2);
    judge("singly", "DPDK", 1);
    for (const char* call : {"batch", "unpadded"}) {
        judge(call, "DPDK", is_wide ? 5 : 2.5);
        if (is_wide) judge(call, "libpcap", 10);
    }
}

}  // namespace

void measure_library(const Workshop&, Summary& summary) {
    race_filters("mixed", {}, summary);
    race_filters("96-byte", {.snap_length = 96}, summary);
    race_filters("tagged", {.mix{.tagged_percent = 100}}, summary);
    race_filters("IPv6", {.mix{.ipv6_percent = 100}}, summary);
}

void time_compiling(const Workshop& workshop) {
    Table table("libweir: microseconds to compile and free a filter.",
                {"libpcap", "weir", "eager", "literal", "interpret"});
    const auto time_for = [](const std::string& expression, unsigned flags) {
        return best_microseconds(call_tries, [&] { compiled(expression, flags); });
    };
    for (const int terms : {1, 4, 40}) {
        std::string expression = "tcp port 443";
        for (int term = 1; term < terms; ++term)
            expression += fmt::format(" or (host 192.0.2.{} and port {})", term, 1000 + term);
        table.add({best_microseconds(call_tries, [&] { const PcapProgram theirs(expression); }),
                   time_for(expression, 0), time_for(expression, WEIR_EAGER), time_for(expression, WEIR_LITERAL),
                   time_for(expression, WEIR_INTERPRET)},
                  fmt::format("{} joined by or", terms));
    }
    for (const uint32_t hosts : {10'000, 100'000}) {
        const std::filesystem::path list = workshop.temporary("hosts");
        std::ofstream(list) << list_of_addresses(hosts);
        const std::string expression = fmt::format("host @\"{}\"", list.string());
        table.add({{},
                   time_for(expression, WEIR_LISTS),
                   time_for(expression, WEIR_LISTS | WEIR_EAGER),
                   {},
                   time_for(expression, WEIR_LISTS | WEIR_INTERPRET)},
                  fmt::format("a list of {} hosts", hosts));
    }
}

}  // namespace weir::bench
