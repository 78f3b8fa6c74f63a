// libweir.so, called as another program would call it.
#include <fmt/core.h>

#include <algorithm>

#include "tools/bench/dpdk.hpp"
#include "tools/bench/filters.hpp"
#include "tools/bench/race.hpp"
#include "tools/bench/sections.hpp"
#include "user/api/weir.h"
#include "user/capture/input.hpp"
#include "user/capture/libpcap.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/engine.hpp"

namespace weir::bench {
namespace {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

void check(weir_status status) {
    if (status != WEIR_OK) throw Error("libweir", weir_error());
}

Owned<weir_filter> compiled(const std::string& expression, unsigned flags = 0) {
    weir_filter* filter = nullptr;
    check(weir_filter_compile(&filter, expression.c_str(), DLT_EN10MB, flags));
    return {filter, weir_filter_free};
}

Owned<weir_program> loaded(const std::string& object, const char* policy = nullptr) {
    weir_program* program = nullptr;
    const weir_program_options options{.policy = policy};
    check(weir_program_read(&program, object.data(), object.size(), &options));
    return {program, weir_program_free};
}

Owned<weir_instance> instance_of(const weir_program& program) {
    weir_instance* instance = nullptr;
    check(weir_instance_create(&instance, &program, nullptr));
    return {instance, weir_instance_free};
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

weir_batch for_library(const Batch& batch) {
    return {batch.count, batch.data, batch.captured, batch.length, nullptr, batch.padded};
}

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
            check(weir_filter_match_batch(filter, &part, out + at));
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
    race(contenders);

    if (contenders[2].disagreements(contenders[0])) throw Error(expression, "WEIR_LITERAL disagrees with libpcap");
    for (const Contender& batches : std::span(contenders).subspan(4))
        if (batches.disagreements(contenders[3])) throw Error(expression, "batches disagree with single calls");
    std::vector<Figure> figures(contenders.size());
    std::ranges::transform(contenders, figures.begin(), &Contender::nanoseconds);
    table.add(figures, expression);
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

double best_microseconds(const auto& work) {
    return best_of(7, [&] { return microseconds_for(work); });
}

void time_compiling() {
    Table table("libweir: microseconds to compile and free a filter.", {"libpcap", "weir", "eager", "literal"});
    for (const int terms : {1, 4, 40}) {
        std::string expression = "tcp port 443";
        for (int term = 1; term < terms; ++term)
            expression += fmt::format(" or (host 192.0.2.{} and port {})", term, 1000 + term);
        table.add({best_microseconds([&] { const PcapProgram theirs(expression); }),
                   best_microseconds([&] { compiled(expression); }),
                   best_microseconds([&] { compiled(expression, WEIR_EAGER); }),
                   best_microseconds([&] { compiled(expression, WEIR_LITERAL); })},
                  fmt::format("{} joined by or", terms));
    }
}

void time_programs(const Workshop& workshop, const Workload& workload) {
    constexpr const char* policy =
        "hooks = ['xdp', 'tc', 'socket', 'cgroup']\nsecret = []\nmax_memory = '1GiB'\n"
        "actions = ['observe', 'drop', 'modify', 'redirect']\nmax_instructions = 1000000";
    Table table("libweir: microseconds to read and verify a program or make an instance, and ns to run a packet.",
                {"read", "with policy", "instance", "singly", "batch"});
    const Batch batch = workload.batch();
    weir_batch whole = for_library(batch);
    whole.time_ns = workload.times_ns();
    for (const auto& path : workshop.filters()) {
        const std::string object = Input(path).read_all(1 << 20);
        const auto program = loaded(object);
        const auto instance = instance_of(*program);
        std::vector<Contender> contenders(2);
        contenders[0].run = [&](uint32_t*) {
            weir_result result;
            for (size_t i = 0; i < batch.count; ++i)
                check(weir_instance_run(instance.get(), batch.data[i], batch.captured[i], batch.length[i],
                                        whole.time_ns[i], &result));
        };
        contenders[1].run = [&](uint32_t* out) { check(weir_instance_run_batch(instance.get(), &whole, out)); };
        race(contenders);
        table.add(
            {best_microseconds([&] { loaded(object); }), best_microseconds([&] { loaded(object, policy); }),
             best_microseconds([&] { instance_of(*program); }), contenders[0].nanoseconds, contenders[1].nanoseconds},
            path.stem().string());
    }
    table.print_means();
}

void time_maps(const Workshop& workshop) {
    Table table("libweir: ns for each call on the hash map of flows, or for each entry of a visit.",
                {"set", "get", "visit", "delete", "variable"});
    const auto program = loaded(Input(workshop.weir().parent_path() / "filters/flows.o").read_all(1 << 20));
    for (const uint32_t entries : {1'000, 10'000, 100'000}) {
        const auto instance = instance_of(*program);
        weir_map* map = nullptr;
        check(weir_map_named(&map, instance.get(), "flows"));
        std::array<uint32_t, 10> key{};
        std::array<uint64_t, 2> value{};
        const auto each = [&](const auto& call) {
            const auto all = [&] {
                for (key[0] = 0; key[0] < entries; ++key[0]) check(call());
            };
            return microseconds_for(all) * 1000 / entries;
        };
        const auto go_on = [](void*, const void*, const void*) -> int { return WEIR_CONTINUE; };
        table.add({each([&] { return weir_map_set(map, &key, sizeof key, &value, sizeof value, WEIR_SET_NEW); }),
                   each([&] { return weir_map_get(map, &key, sizeof key, &value, sizeof value); }),
                   microseconds_for([&] { check(weir_map_for_each(map, go_on, nullptr)); }) * 1000 / entries,
                   each([&] { return weir_map_delete(map, &key, sizeof key); }),
                   each([&] { return weir_variable_get(instance.get(), "uncounted", &value, sizeof value[0]); })},
                  fmt::format("{} entries", entries));
    }
}

}  // namespace

void measure_library(const Workshop&, Summary& summary) {
    race_filters("mixed", {}, summary);
    race_filters("96-byte", {.snap_length = 96}, summary);
    race_filters("tagged", {.mix{.tagged_percent = 100}}, summary);
    race_filters("IPv6", {.mix{.ipv6_percent = 100}}, summary);
}

void measure_library_calls(const Workshop& workshop, Summary&) {
    time_compiling();
    time_programs(workshop, Workload());
    time_maps(workshop);
}

}  // namespace weir::bench
