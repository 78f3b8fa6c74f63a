#include <linux/bpf.h>

#include <array>

#include "tests/support/clang.hpp"
#include "tests/support/process.hpp"
#include "tests/user/api/calls.hpp"
#include "vm/base/bytes.hpp"

namespace weir::test {
namespace {

constexpr std::string_view sizes_source = R"(
#include "weir.h"
#define MAP(kind, name, ...) struct { __uint(type, BPF_MAP_TYPE_##kind); __VA_ARGS__; } name SEC(".maps")
MAP(HASH, sizes, __uint(max_entries, 3); __type(key, __u32); __type(value, __u64));
MAP(ARRAY, last_byte, __uint(max_entries, 1); __type(key, __u32); __type(value, __u32));
MAP(QUEUE, line, __uint(max_entries, 2); __type(value, __u32));
MAP(RINGBUF, news, __uint(max_entries, 4096));
const volatile __u32 longest = 100;
__u64 now;

SEC("xdp") int count_sizes(struct xdp_md* context) {
    __u32 size = bpf_xdp_get_buff_len(context);
    __u64* count = weir_find_or_add(&sizes, &size, &(__u64){0});
    if (count) ++*count;
    now = bpf_ktime_get_ns();
    bpf_ringbuf_output(&news, &size, sizeof size, 0);
    return size > longest ? XDP_DROP : XDP_PASS;
}

SEC("xdp") int stamp(struct xdp_md* context) {
    __u8* data = (void*)(long)context->data;
    if (data + 1 > (__u8*)(long)context->data_end) return XDP_DROP;
    data[0] = 0xee;
    bpf_printk("stamped%c %d\n", 27, 7);
    return XDP_TX;
}

SEC("xdp") int pry(struct xdp_md* context) {
    __u32 zero = 0, *kept = bpf_map_lookup_elem(&last_byte, &zero);
    if (kept && weir_read_secret(weir_xdp_frame(context), 59, kept, 1)) bpf_ringbuf_output(&news, kept, 4, 0);
    return XDP_PASS;
}

SEC("xdp") int reckless(struct xdp_md* context) { return ((__u8*)(long)context->data)[70] ? XDP_DROP : XDP_PASS; }
SEC("xdp") int route(struct xdp_md* context) {
    struct bpf_fib_lookup query = {};
    return bpf_fib_lookup(context, &query, sizeof query, 0) == 5 ? XDP_DROP : XDP_PASS;
}
SEC("kprobe/nothing") int probe(void* context) { return 0; }
WEIR_LICENSE;
)";

weir_status read_sizes(weir_program** program, const weir_program_options& options) {
    static const std::string object = compile_bpf(sizes_source);
    return weir_program_read(program, object.data(), object.size(), &options);
}

/// An instance that has outlived its program's handle.
struct Running {
    explicit Running(const weir_program_options& loading = {"count_sizes"}, const weir_instance_options& options = {}) {
        weir_program* program = nullptr;
        expect_ok(read_sizes(&program, loading));
        const Held<weir_program> held(program, weir_program_free);
        expect_ok(weir_instance_create(&instance, program, &options));
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { weir_instance_free(instance); }

    weir_status try_run(uint32_t size) { return weir_instance_run(instance, frame.data(), size, size, 42, &result); }
    uint32_t run(uint32_t size) { return expect_ok(try_run(size)), result.verdict; }

    weir_map* map(const char* name) const {
        weir_map* found = nullptr;
        return expect_ok(weir_map_named(&found, instance, name)), found;
    }
    /// The entries of `sizes`, in order.
    std::string sizes() const {
        std::string text;
        const auto add = [](void* to, const void* key, const void* value) -> int {
            *static_cast<std::string*>(to) +=
                fmt::format("{}={} ", *static_cast<const uint32_t*>(key), *static_cast<const uint64_t*>(value));
            return WEIR_CONTINUE;
        };
        return expect_ok(weir_map_for_each(map("sizes"), add, &text)), text;
    }
    weir_usage usage() const {
        weir_usage used;
        return expect_ok(weir_instance_usage(instance, &used)), used;
    }

    const std::array<uint8_t, 200> frame{};
    weir_instance* instance = nullptr;
    weir_result result{};
};

void runs_singly_and_in_batches(unsigned flags) {
    Running running({"count_sizes"}, {.flags = flags});
    expect_equal(running.run(60), uint32_t{XDP_PASS});
    const uint8_t* const data[] = {running.frame.data(), running.frame.data(), nullptr};
    const uint32_t sizes[] = {60, 101, 0};
    const uint64_t times[] = {1, 2, 3};
    const weir_batch batch{3, data, sizes, sizes, times};
    std::array<uint32_t, 3> verdicts{};
    expect_ok(weir_instance_run_batch(running.instance, &batch, verdicts.data()));
    expect(verdicts == std::array<uint32_t, 3>{XDP_PASS, XDP_DROP, XDP_PASS}, "a verdict for each");
    expect_equal(running.sizes(), "60=2 101=1 ");
    uint64_t now = 0;
    expect_ok(weir_variable_get(running.instance, "now", &now, sizeof now));
    expect_equal(now, 2U);
    expect_status(running.try_run(UINT32_MAX), WEIR_MISUSE, "the limit is");
}

void changes_a_copy() {
    std::string printed;
    Running running({"stamp"}, {.on_print = [](void* to, const char* text) { *static_cast<std::string*>(to) = text; },
                                .user = &printed});
    expect_equal(running.run(60), uint32_t{XDP_TX});
    expect(running.result.data[0] == 0xee && running.result.captured == 60, "the frame as the program left it");
    expect_equal(running.frame[0], 0);
    expect_equal(printed, "stamped\\x1b 7");
}

void map_calls() {
    const Running running;
    weir_map* const map = running.map("sizes");
    const auto set = [&](uint32_t key, unsigned mode) {
        const uint64_t value = 10 * key;
        return weir_map_set(map, &key, sizeof key, &value, sizeof value, mode);
    };
    expect_status(set(1, WEIR_SET_EXISTING), WEIR_NOT_FOUND, "no such entry");
    for (const uint32_t key : {1, 2, 3}) expect_ok(set(key, WEIR_SET_NEW));
    expect_status(set(1, WEIR_SET_NEW), WEIR_EXISTS, "already");
    expect_status(set(4, WEIR_SET_ANY), WEIR_FULL, "max_entries");
    expect_status(set(1, 4), WEIR_MISUSE, "mode");

    const uint32_t key = 2;
    uint64_t value = 0;
    expect_status(weir_map_get(map, &key, 4, &value, 4), WEIR_MISUSE, "value: its size is 4; it must be 8");
    expect_status(weir_map_get(map, nullptr, 4, &value, 8), WEIR_MISUSE, "key: it is null");
    expect_ok(weir_map_get(map, &key, 4, &value, 8));
    expect_equal(value, 20U);
    expect_ok(weir_map_delete(map, &key, 4));
    expect_status(weir_map_get(map, &key, 4, &value, 8), WEIR_NOT_FOUND, "no such entry");
    expect_equal(running.sizes(), "1=10 3=30 ");

    weir_map* const queue = running.map("line");
    uint32_t next = 0;
    expect_ok(weir_map_set(queue, nullptr, 0, &key, 4, WEIR_SET_ANY));
    expect_ok(weir_map_get(queue, nullptr, 0, &next, 4));
    expect_equal(next, key);
    expect_ok(weir_map_delete(queue, nullptr, 0));
    expect_status(weir_map_delete(queue, nullptr, 0), WEIR_NOT_FOUND, "no such entry");
}

void visits() {
    Running running;
    for (const uint32_t size : {60, 61, 62}) running.run(size);
    const auto first_only = [](void*, const void* key, const void*) -> int {
        return *static_cast<const uint32_t*>(key) == 61 ? WEIR_STOP : WEIR_DELETE;
    };
    expect_ok(weir_map_for_each(running.map("sizes"), first_only, nullptr));
    expect_equal(running.sizes(), "61=1 62=1 ");
    expect_status(weir_map_for_each(running.map("last_byte"), first_only, nullptr), WEIR_MISUSE, "cannot be deleted");

    const auto meddle = [](void* user, const void* key, const void*) -> int {
        auto& inner = *static_cast<Running*>(user);
        expect_equal(inner.sizes(), "61=1 62=1 ");
        expect_status(weir_map_delete(inner.map("sizes"), key, 4), WEIR_MISUSE, "being visited");
        expect_status(inner.try_run(60), WEIR_MISUSE, "being visited");
        return WEIR_CONTINUE;
    };
    expect_ok(weir_map_for_each(running.map("sizes"), meddle, &running));
}

void callbacks_cannot_harm_a_run(unsigned flags) {
    Running* self = nullptr;
    const auto on_event = [](void* user, const char* map, const void* event, size_t size) {
        expect(std::string_view(map) == "news" && size == 4, "an event of news");
        expect_status((*static_cast<Running**>(user))->try_run(60), WEIR_MISUSE, "it is running");
        if (load<uint32_t>(static_cast<const uint8_t*>(event)) == 61) throw 61;
    };
    Running running({"count_sizes"}, {.on_event = on_event, .user = static_cast<void*>(&self), .flags = flags});
    self = &running;
    expect_status(running.try_run(61), WEIR_FAILED, "a callback threw");
    running.run(60);
    expect_equal(running.sizes(), "61=1 60=1 ");
}

void variables() {
    const char* const settings[] = {"longest=60", nullptr};
    Running running({.program = "count_sizes", .set = settings});
    expect_equal(running.run(61), uint32_t{XDP_DROP});
    uint64_t value = 9;
    expect_ok(weir_variable_set(running.instance, "now", &value, 8));
    expect_ok(weir_variable_get(running.instance, "longest", &value, 4));
    expect_equal(value, 60U);
    expect_ok(weir_variable_get(running.instance, "now", &value, 8));
    expect_equal(value, 9U);
    expect_status(weir_variable_set(running.instance, "longest", &value, 4), WEIR_DENIED, "constant");
    expect_status(weir_variable_get(running.instance, "now", &value, 4), WEIR_MISUSE, "it must be 8");
    expect_status(weir_variable_get(running.instance, "then", &value, 8), WEIR_NOT_FOUND, "then");
}

void policy_withholds_and_charges() {
    const weir_program_options loading{.program = "pry",
                                       .policy =
                                           "hooks = ['xdp']\nactions = ['observe']\nallowance = 1\nhold = ['news']\n"
                                           "[release]\nlast_byte = ['audit']"};
    const char* const approved[] = {"news", nullptr};
    for (const bool may_see : {false, true}) {
        int events = 0;
        Running running(loading, {.on_event = [](void* count, auto, auto, auto) { ++*static_cast<int*>(count); },
                                  .user = &events,
                                  .recipient = may_see ? "audit" : "sales",
                                  .approve = may_see ? approved : nullptr});
        running.run(60), running.run(60);
        expect_equal(events, int{may_see}, "the count of events");
        expect(running.usage().instructions > 0 && running.usage().skipped == 1, "a bill for the first packet alone");

        uint32_t key = 0, value = 0;
        weir_map* map = running.map("last_byte");
        const auto stop = [](void*, const void*, const void*) -> int { return WEIR_STOP; };
        expect_ok(weir_map_set(map, &key, 4, &value, 4, WEIR_SET_ANY));
        for (const int status : {weir_map_get(map, &key, 4, &value, 4), weir_map_for_each(map, stop, nullptr),
                                 weir_map_set(map, &key, 4, &value, 4, WEIR_SET_EXISTING)})
            expect_equal(status, int{may_see ? WEIR_OK : WEIR_DENIED});
        expect_status(weir_map_named(&map, running.instance, "weir.ledger"), WEIR_NOT_FOUND, "sizes");
    }
}

void sandbox_stops_packets() {
    Running running({.program = "reckless", .flags = WEIR_SANDBOX});
    running.run(60), running.run(80);
    expect_equal(running.usage().stopped, 1U);
}

void helpers_are_answered() {
    expect_status(Running({"route"}).try_run(60), WEIR_FAILED, "fib_lookup");
    const char* const answers[] = {"fib_lookup=5", nullptr};
    expect_equal(Running({"route"}, {.helper = answers}).run(60), uint32_t{XDP_DROP});
}

void files_and_damage() {
    const Scratch scratch;
    scratch.write("keep.s", "mov r0, 2\nexit\n");
    weir_program* program = nullptr;
    const weir_program_options options{.hook = "xdp"};
    expect_ok(weir_program_open(&program, (scratch / "keep.s").c_str(), &options));
    const Held<weir_program> held(program, weir_program_free);
    const weir_program_info info = weir_program_describe(program);
    expect_equal(fmt::format("{} {} {} {}", info.name, info.hook, info.max_instructions, info.drop_verdict),
                 "keep xdp 2 1");
    expect_status(weir_program_open(&program, "-", nullptr), WEIR_FAILED, "No such file");
    expect_status(weir_program_read(&program, "\177ELF", 4, nullptr), WEIR_FAILED, "object");
    expect_status(weir_program_read(nullptr, "", 0, nullptr), WEIR_MISUSE, "null");
}

struct BadProgram {
    const char* name;
    weir_program_options options;
    weir_status status;
    const char* message;
};

constexpr BadProgram bad_programs[] = {
    {"an unsafe program", {"reckless"}, WEIR_REJECTED, "reckless is rejected: instruction"},
    {"another kind of program", {"probe"}, WEIR_UNSUPPORTED, "probe"},
    {"no choice among several", {}, WEIR_FAILED, "count_sizes (xdp)"},
    {"an unknown hook", {"stamp", "xpd"}, WEIR_MISUSE, "use xdp"},
    {"a breach of the policy", {"count_sizes", nullptr, "hooks = ['tc']"}, WEIR_REJECTED, "xdp"},
    {"a slip in the policy", {"count_sizes", nullptr, "\nhoks = ['xdp']"}, WEIR_FAILED, "policy:2"},
    {"an empty policy, which grants nothing", {"count_sizes", nullptr, ""}, WEIR_REJECTED, "policy"},
};

void check_bad_program(const BadProgram& row) {
    weir_program* program = nullptr;
    expect_status(read_sizes(&program, row.options), row.status, row.message);
}

const Suite program_suite("user/api/program", [] {
    Cases cases = rows(bad_programs, check_bad_program);
    for (const unsigned flags : {0U, unsigned{WEIR_INTERPRET}}) {
        const std::string engine = flags ? ", interpreted" : ", compiled";
        cases.push_back({"runs singly and in batches" + engine, [=] { runs_singly_and_in_batches(flags); }});
        cases.push_back({"callbacks cannot harm a run" + engine, [=] { callbacks_cannot_harm_a_run(flags); }});
    }
    cases.insert(cases.end(), {
                                  {"a program changes only a copy", changes_a_copy},
                                  {"maps are read and written", map_calls},
                                  {"a visit stops, deletes and cannot meddle", visits},
                                  {"variables", variables},
                                  {"a policy withholds and charges", policy_withholds_and_charges},
                                  {"the sandbox stops packets", sandbox_stops_packets},
                                  {"helpers are answered", helpers_are_answered},
                                  {"files and damage", files_and_damage},
                              });
    return cases;
});

}  // namespace
}  // namespace weir::test
