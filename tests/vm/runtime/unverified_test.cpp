// The interpreter alone stands between these programs and the host's memory.

#include "tests/support/programs.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "vm/base/error.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::test {
namespace {

const auto& specs() {
    static const auto maps = std::make_shared<const Maps>(Maps{
        {"array", BPF_MAP_TYPE_ARRAY, 4, 12, 2},
        {.name = "constants",
         .type = BPF_MAP_TYPE_ARRAY,
         .key_size = 4,
         .value_size = 8,
         .max_entries = 1,
         .frozen = true},
        {"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096},
        {"table", BPF_MAP_TYPE_LRU_HASH, 8, 8, 2},
        {"trie", BPF_MAP_TYPE_LPM_TRIE, 8, 8, 2},
        {"line", BPF_MAP_TYPE_QUEUE, 0, 8, 2},
        {"events", BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 0},
    });
    return maps;
}

Outcome run_unverified(std::string_view source, const Hook& hook) {
    MapStore maps(specs());
    Environment environment(maps, {.on_event = [](const MapSpec&, Bytes) {}});
    const Octets frame = from_hex(datagram);
    environment.frame.attach(hook);
    environment.frame.present(frame.data(), frame.size(), frame.size());
    environment.frame.own();
    return interpret(std::get<Code>(decode(rig_program(source, hook, specs()).slots)), environment, 1000);
}

struct Misdeed {
    const char* name;
    const char* source;
    const char* cause;
    const Hook& hook = xdp_hook;
};

#define KEY "mov r2, r10; add r2, -4; "
#define VALUE "lddw r1, map 0; " KEY "call @map_lookup_elem; "
#define RECORD "lddw r1, map 2; mov r2, 5; mov r3, 0; call @ringbuf_reserve; mov r7, r0; "
#define SUBMIT "mov r1, r7; mov r2, 0; call @ringbuf_submit; "

const Misdeed misdeeds[] = {
    {"past the packet", "ldxw r2, [r1]; ldxh r0, [r2+41]", "not its own"},
    {"before the packet", "ldxw r2, [r1]; ldxb r0, [r2-1]", "not its own"},
    {"a stale packet pointer", "ldxw r7, [r1]; mov r2, 0; call @xdp_adjust_head; ldxb r0, [r7]", "has moved"},
    {"a write at a cgroup", "ldxw r2, [r1+76]; stb [r2], 0", "read-only", cgroup_hook},
    {"a write to data_end", "stw [r1+4], 0", "context"},
    {"past a value", VALUE "ldxb r0, [r0+12]", "not its own"},
    {"a missing value", "stw [r10-4], 2; " VALUE "ldxb r0, [r0]", "not its own"},
    {"a write to a constant", "lddw r1, map_value 1; stb [r1], 0", "read-only"},
    {"an update of one", "lddw r1, map 1; " KEY "mov r3, r2; call @map_update_elem", "read-only"},
    {"a read of a map", "lddw r1, map 0; ldxb r0, [r1]", "not its own"},
    {"a map that does not exist", "lddw r1, map 99", "does not exist"},
    {"a number for a map", "mov r1, 0; " KEY "call @map_lookup_elem", "lacks a map"},
    {"the wrong kind of map", "lddw r1, map 0; mov r2, 8; mov r3, 0; call @ringbuf_reserve", "lacks a map"},
    {"a short key", "lddw r1, map 3; " KEY "call @map_lookup_elem", "not its own"},
    {"a short buffer", "mov r2, 0; mov r3, r10; add r3, -4; mov r4, 5; call @xdp_load_bytes", "not its own"},
    {"a size that wraps", "mov r2, 0; mov r3, r10; mov r4, -1; call @xdp_load_bytes", "not its own"},
    {"the packet as a buffer", "mov r2, 0; ldxw r3, [r1]; mov r4, 1; call @xdp_store_bytes", "cannot take it"},
    {"no context", "mov r1, r10; call @xdp_get_buff_len", "lacks the context"},
    {"past a record", RECORD "stb [r7+5], 0", "not its own"},
    {"a record's header", RECORD "stb [r7-1], 0", "not its own"},
    {"a submitted record", RECORD SUBMIT "stb [r7], 0", "given back"},
    {"a record submitted twice", RECORD SUBMIT SUBMIT "mov r0, 0", "does not hold"},
    {"a record kept", RECORD "mov r0, 0", "while it holds"},
    {"no lock", VALUE "mov r1, r0; call @spin_lock", "lacks a spin lock"},
    {"no callback", "mov r1, 1; mov r2, 0; call @loop", "lacks a function"},
    {"a callback without end", "mov r1, 1; lddw r2, code -2; call @loop", "too deeply"},
    {"a string at a number", "stw [r10-4], 0x7325; mov r1, r10; add r1, -4; mov r2, 3; mov r3, 9; call @trace_printk",
     "not its own"},
};

/// An argument that is often right for its place, and otherwise right for some other.
std::string some_argument(Random& random, Helper::Argument argument, size_t reg) {
    using enum Helper::Argument;
    if (random.percent(10)) argument = static_cast<Helper::Argument>(random.below(static_cast<int>(callback)));
    switch (argument) {
    case context: return fmt::format("mov r{}, r6;", reg);
    case map: return fmt::format("lddw r{}, map {};", reg, random.below(specs()->size()));
    case record: return fmt::format("mov r{}, r0;", reg);
    case size:
    case size_or_zero: return fmt::format("mov r{}, {};", reg, random.below(70));
    case number:
    case record_size:
        return fmt::format("lddw r{}, {};", reg, random.percent(50) ? random.below(3) : awkward_number(random));
    default: return fmt::format("mov r{0}, r10; add r{0}, -{1};", reg, random.between(60, 100));
    }
}

/// What this looks for is a crash, or a sanitizer's report.
void any_calls_are_safe() {
    Random random(6);
    int completed = 0;
    for (int i = 0; i < 3000; ++i) {
        const Hook& hook = *random.pick(packet_hooks);
        std::string source;
        for (int calls = 0; calls < 4;) {
            const Helper& helper = all_helpers()[random.below(all_helpers().size())];
            if (!(helper.hooks & hook.bit) || (helper.traits & Helper::needs_stack)) continue;
            for (size_t at = 0; at < 5 && helper.arguments[at] != Helper::Argument::none; ++at)
                source += some_argument(random, helper.arguments[at], at + 1);
            source += fmt::format("call {};", helper.number);
            ++calls;
        }
        completed += !run_unverified(source + "mov r0, 0", hook).fault;
    }
    expect(completed > 100 && completed < 2900, "some to complete and some to fault");
}

void only_a_stack_goes_unanswered() {
    const HelperFunction unanswered = function_of(*find_helper(xdp_hook, BPF_FUNC_fib_lookup));
    for (const Helper& helper : all_helpers())
        expect(function_of(helper) != unanswered || (helper.traits & Helper::needs_stack), helper.name);
}

const Suite unverified_suite("vm/runtime/unverified", [] {
    Cases cases = rows(misdeeds, [](const Misdeed& row) {
        expect_contains(run_unverified(row.source, row.hook).fault.value_or(Fault{0, "no fault"}).cause, row.cause);
    });
    cases.push_back({"any calls are safe", any_calls_are_safe});
    cases.push_back({"only what needs a stack goes unanswered", only_a_stack_goes_unanswered});
    return cases;
});

}  // namespace
}  // namespace weir::test
