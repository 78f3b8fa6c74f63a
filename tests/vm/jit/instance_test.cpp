// What an instance does around a program: batches, tail calls, sinks, and the machine that helpers stand for.

#include <set>

#include "tests/support/programs.hpp"
#include "tests/vm/jit/packets.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

MapSpec global(Octets data, bool frozen = false) {
    MapSpec spec{"globals", BPF_MAP_TYPE_ARRAY, 4, static_cast<uint32_t>(data.size()), 1};
    spec.is_global_data = true;
    spec.data = std::move(data);
    spec.frozen = frozen;
    return spec;
}

void batches_keep_order_and_bytes(EngineKind kind) {
    const GuardedPackets packets(300, false);
    const Batch batch = packets.batch();
    std::vector<uint64_t> times(batch.count);
    for (uint64_t time = 1000; uint64_t& each : times) each = time++;
    for (const Hook* hook : {&xdp_hook, &tc_hook}) {
        std::vector<uint32_t> verdicts(batch.count);
        size_t seen = 0;
        Rig rig(kind, *hook, {"call @ktime_get_ns"});
        rig.instance->run(0, batch, times.data(), verdicts.data(), [&](size_t i, const Instance::Result& result) {
            expect_equal(i, seen++);
            expect_equal(result.verdict, batch.captured[i] < 14 ? hook->neutral_verdict : times[i]);
            expect_equal(result.verdict, verdicts[i]);
            expect_equal(result.length, batch.length[i]);
            expect_equal(hex(result.frame), hex({batch.data[i], batch.captured[i]}));
            expect(hook != &xdp_hook || result.frame.data() == batch.data[i], "no copy");
        });
        expect_equal(seen, batch.count);
    }
}

void long_and_cut_frames(EngineKind kind) {
    const Octets bytes(100'000);
    Rig direct(kind, xdp_hook, {"ldxw r0, [r1+4]; ldxw r2, [r1]; sub r0, r2"});
    expect_equal<int>(direct.instance->run(0, {bytes.data(), 100'000, 100'000}).verdict, max_direct_bytes);
    expect_equal(direct.instance->run(0, {bytes.data(), 60, 1000}).verdict, 60U);

    Rig cutting(kind, xdp_hook, {"mov r2, -950; call @xdp_adjust_tail"});
    for (const auto& [length, captured_after] : {std::pair{1500U, 60U}, {1000U, 50U}}) {
        const Instance::Result result = cutting.instance->run(0, {bytes.data(), 60, length});
        expect_equal(result.length, length - 950);
        expect_equal(result.frame.size(), captured_after);
    }
}

void tail_calls(EngineKind kind) {
    const char* count_and_call =
        "lddw r2, map_value 1; mov r3, 1; lock add [r2], r3; lddw r2, map 0; mov r3, 1; call @tail_call; mov r0, 7";
    const char* write = "ldxw r2, [r1]; ldxw r3, [r1+4]; mov r0, 9; add r2, 1; jgt r2, r3, +1; stb [r2-1], 0xee";
    Rig rig(kind, xdp_hook, {count_and_call, write}, {{"next", BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 2}, global(Octets(8))});
    const auto runs = [&] { return load<uint64_t>(rig.map(1).get(bytes_in(0))->data()); };
    expect_equal(rig.run(), 7, "the verdict when the place is empty");

    rig.maps->set_member(rig.map(0), bytes_in(1), "1");
    expect_equal(rig.run(), 9);
    expect(rig.output().starts_with("ee00"), "the second program's write");

    rig.maps->set_member(rig.map(0), bytes_in(1), "absent");
    expect_error([&] { rig.run(); }, "a tail call to absent");

    rig.maps->set_member(rig.map(0), bytes_in(1), "0");
    for (int turn = 0; turn < 2; ++turn) {
        const uint64_t before = runs();
        expect_equal(rig.run(), 7);
        expect_equal(runs() - before, 1U + 33, "the runs for one packet");
    }
}

void loops_call_back(EngineKind kind) {
    const auto summing = [&](int rounds) {
        const char* source =
            "stdw [r10-8], 0; mov r1, {}; mov r3, r10; add r3, -8; mov r4, 0; lddw r2, code 6; call @loop;"
            "ldxdw r1, [r10-8]; lsh r1, 8; add r0, r1; exit;"
            "mov r6, r1; lock add [r2], r6; mov r0, 0; jne r6, 5, +1; mov r0, 1";
        return Rig(kind, xdp_hook, {fmt::format(fmt::runtime(source), rounds)}).run();
    };
    expect_equal(summing(0), 0);
    expect_equal(summing(4), (0 + 1 + 2 + 3) * 256 + 4);
    expect_equal(summing(100), 15 * 256 + 6);
}

void random_follows_the_seed() {
    const auto drawn = [](EngineKind kind, uint64_t seed) {
        Rig rig(kind, xdp_hook, {"call @get_prandom_u32"}, {}, {.seed = seed});
        std::set<int32_t> numbers;
        for (int i = 0; i < 200; ++i) numbers.insert(rig.run());
        return numbers;
    };
    const std::set<int32_t> numbers = drawn(EngineKind::interpreter, 1);
    expect_equal(numbers.size(), 200U);
    expect(*numbers.begin() < -(1 << 30) && *numbers.rbegin() > 1 << 30, "all 32 bits to vary");
    expect(drawn(fastest_engine(), 1) == numbers, "a seed to repeat");
    expect(drawn(fastest_engine(), 2) != numbers, "seeds to differ");
}

void printk_formats(EngineKind kind) {
    const auto printed = [&](std::string format, std::string_view arguments) {
        format.resize(32);
        format.append("weir\0\xc0\x00\x02\x01", 9);
        std::string text = "nothing";
        Rig rig(kind, xdp_hook, {fmt::format("lddw r1, map_value 0; mov r2, 32; {}; call @trace_printk", arguments)},
                {global({format.begin(), format.end()}, true)},
                {.on_print = [&](std::string_view line) { text = line; }});
        const int32_t result = rig.run();
        expect_equal(result, text == "nothing" ? -EINVAL : std::ssize(text));
        return text;
    };
    expect_equal(printed("%d %u %lld%%", "mov r3, -1; mov r4, -1; mov r5, -2"), "-1 4294967295 -2%");
    expect_equal(printed("%04x|%-3c|%lx", "mov r3, 171; mov r4, 65; mov r5, -1"), "00ab|A  |ffffffffffffffff");
    expect_equal(printed("%s at %pI4", "mov r3, r1; add r3, 32; mov r4, r1; add r4, 37"), "weir at 192.0.2.1");
    expect_equal(printed("%n", "mov r3, 0"), "nothing");
    expect_equal(printed("%d %d %d %d", "mov r3, 0; mov r4, 0; mov r5, 0"), "nothing");
}

void events_arrive_in_order(EngineKind kind) {
    const char* source =
        "lddw r1, map 0; mov r2, 2; mov r3, 0; call @ringbuf_reserve; jeq r0, 0, out; mov r7, r0; stb [r7], 1;"
        "stb [r10-1], 2; lddw r1, map 0; mov r2, r10; add r2, -1; mov r3, 1; mov r4, 0; call @ringbuf_output;"
        "mov r1, r7; mov r2, 0; call @ringbuf_submit;"
        "lddw r1, map 0; mov r2, 4000; mov r3, 0; call @ringbuf_reserve; jeq r0, 0, out;"
        "mov r1, r0; mov r2, 0; call @ringbuf_discard;"
        "lddw r1, map 0; mov r2, 4090; mov r3, 0; call @ringbuf_reserve; jeq r0, 0, +3;"
        "mov r1, r0; mov r2, 0; call @ringbuf_submit;"
        "mov r1, r6; lddw r2, map 1; lddw r3, 0x6ffffffff; mov r4, r10; add r4, -1; mov r5, 1; call @perf_event_output;"
        "lddw r1, map 0; mov r2, 3; call @ringbuf_query; exit; out: mov r0, -1";
    std::string log;
    bool refuses = false;
    Rig rig(kind, xdp_hook, {source},
            {{"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096}, {"perf", BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 0}},
            {.on_event = [&](const MapSpec& map, Bytes event) {
                if (refuses) throw Error("sink", "it is full");
                log += fmt::format("{} {}; ", map.name, hex(event));
            }});
    const char* expected = "ring 0100; ring 02; perf 02020000000001; ";
    expect_equal(rig.run(), 16 + 16 + 4008, "the producer's position");
    expect_equal(log, expected);

    refuses = true;
    expect_error([&] { rig.run(); }, "it is full");
    refuses = false;
    log.clear();
    rig.run();
    expect_equal(log, expected);
}

void other_map_helpers(EngineKind kind) {
    const char* queueing =
        "stw [r10-4], 6; lddw r1, map 0; mov r2, r10; add r2, -4; mov r3, 0; call @map_push_elem;"
        "lddw r1, map 0; mov r2, r10; add r2, -8; call @map_pop_elem;"
        "lddw r1, map 0; mov r2, r10; add r2, -4; call @map_peek_elem;"
        "ldxw r1, [r10-4]; add r0, r1; ldxw r1, [r10-8]; mul r0, r1";
    expect_equal(Rig(kind, xdp_hook, {queueing}, {{"line", BPF_MAP_TYPE_QUEUE, 0, 4, 2}}).run(), -ENOENT * 6);

    Rig rig(kind, xdp_hook, {"lddw r1, map 0; mov r2, 1; mov r3, 2; call @redirect_map"},
            {{"devices", BPF_MAP_TYPE_DEVMAP_HASH, 4, 4, 2}});
    expect_equal(rig.run(), int{XDP_PASS});
    rig.map(0).set(bytes_in(1), bytes_in(5));
    expect_equal(rig.run(), int{XDP_REDIRECT});
}

void a_stack_must_be_supplied(EngineKind kind) {
    const char* source =
        "call local f; lddw r2, map_value 0; stb [r2], 1; exit;"
        "f: stdw [r10-8], 0x0202; mov r2, r10; add r2, -8; mov r3, 8; mov r4, 0; call @fib_lookup;"
        "ldxw r1, [r10-8]; add r0, r1";
    Rig stopped(kind, xdp_hook, {source}, {global(Octets(1))});
    expect_error([&] { stopped.run(); }, "bpf_fib_lookup");
    expect_equal(hex(*stopped.map(0).get(bytes_in(0))), "00", "what the rest of the program would set");

    Rig answered(kind, xdp_hook, {source}, {global(Octets(1))}, {.supplied = {{"fib_lookup", {4, {0x10}}}}});
    expect_equal(answered.run(), 0x0210 + 4);
}

void steps_are_observed() {
    std::string trace;
    Rig rig(fastest_engine(), xdp_hook, {"mov r0, 2; ja +1; mov r0, 3"}, {},
            {.on_step = [&](size_t program, Pc pc, const Registers& registers) {
                trace += fmt::format("{}:{}={} ", program, pc, registers[r0]);
            }});
    rig.run();
    expect_equal(trace, "0:0=0 0:1=0 0:2=2 0:4=2 ");
}

void engines_take_only_filters() {
    const auto no_maps = std::make_shared<const Maps>();
    for (const char* source : {"call @ktime_get_ns", "ldxw r0, [r1+48]", "stw [r1+48], 0; mov r0, 0"})
        expect_error([&] { Engine(accepted(rig_program(source, socket_hook, no_maps))); }, "Instance");
    const auto maps = std::make_shared<const Maps>(Maps{global(Octets(4))});
    const Verified stateful = accepted(rig_program("lddw r1, map_value 0; ldxw r0, [r1]", socket_hook, maps));
    expect_error([&] { Engine{stateful}; }, "Instance");
    expect_error([&] { Instance({stateful}, std::make_shared<MapStore>(no_maps)); }, "other maps");
}

const Suite suite("vm/jit/instance", [] {
    return Cases{on_both("batches keep order and bytes", batches_keep_order_and_bytes),
                 on_both("long and cut frames", long_and_cut_frames),
                 on_both("tail calls", tail_calls),
                 on_both("loops call back", loops_call_back),
                 {"random follows the seed", random_follows_the_seed},
                 on_both("printk formats", printk_formats),
                 on_both("events arrive in order", events_arrive_in_order),
                 on_both("queues and redirections", other_map_helpers),
                 on_both("a network stack's answer must be supplied", a_stack_must_be_supplied),
                 {"steps are observed", steps_are_observed},
                 {"engines take only filters", engines_take_only_filters}};
});

}  // namespace
}  // namespace weir::test
