// The language of a manifest's assertions, and the bounds on its compiled form.
#include <fmt/format.h>

#include "tests/support/test.hpp"
#include "tests/user/agent/fixture.hpp"
#include "user/agent/assertions/evaluation.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace formulas {
namespace {

using agent::Formula;

constexpr std::string_view source = R"(
#include "weir.h"
struct port { __be16 number; __u16 protocol; };
struct use { __u64 packets; __s32 balance; __u16 sizes[2]; };
struct { __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 3); __type(key, struct port); __type(value, struct use); }
    ports SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 10); __type(key, __u32); __type(value, __u64); }
    lengths SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_LRU_HASH); __uint(max_entries, 64); __type(key, __u32); __type(value, __u64); }
    recent SEC(".maps");
__u64 lost;
const volatile int least = -5;
SEC("xdp") int watch(struct xdp_md* context) { return XDP_PASS; }
)";

struct Use {
    uint16_t number, protocol;
    uint32_t packets, high_half;
    int32_t balance;
    std::array<uint16_t, 2> sizes;
};

template <class Entry>
agent::MapImage image_from(std::initializer_list<Entry> entries) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(entries.begin());
    return {bytes, bytes + entries.size() * sizeof(Entry)};
}

struct World {
    agent::Bundle bundle = Fleet().pack("itinerary = ['a']", source);
    const std::vector<agent::MapTerms>& terms = bundle.charter->maps;
    agent::Cargo cargo = agent::read_cargo(bundle.cargo, bundle.charter.body);
    agent::State now, before;

    World() {
        using Words = std::array<uint32_t, 3>;
        constexpr uint16_t dns = swap_bytes<uint16_t>(53), web = swap_bytes<uint16_t>(80);
        now[index("ports")] = image_from<Use>({{dns, 17, 4, 0, -2, {1, 3}}, {web, 6, 10, 0, 5, {0, 10}}});
        before[index("ports")] = image_from<Use>({{swap_bytes<uint16_t>(22), 6, 1}, {web, 6, 7}});
        now[index("lengths")] = image_from<Words>({{2, 8}, {5, 6}});
        before[index("lengths")] = image_from<Words>({{2, 1}, {7, 3}});
        now[index(".bss")] = image_from<Words>({{0, 3}});
        before[index(".bss")] = now[index("recent")] = {};
    }
    uint32_t index(std::string_view name) const {
        return std::ranges::find(terms, name, &agent::MapTerms::name) - terms.begin();
    }
    Formula compiled(std::string_view text) const {
        return agent::compile_formula(text, "m.toml:3", cargo.file.object, terms);
    }
    std::string value_of(std::string_view text, bool is_live = false) const {
        const agent::Circumstances visit{
            .packets = 20, .skipped = 2, .bytes = 900, .milliseconds = 1500, .live = is_live, .runts = 1};
        const auto evaluation = agent::evaluate(compiled(text), {terms, now, before, visit});
        return evaluation ? fmt::format("{}", evaluation->value) : "unknown";
    }
};

const World& world() {
    static const World only;
    return only;
}

struct Row {
    const char* name;
    const char* expected;
};

constexpr Row values[] = {
    {"1 + 2 * 3 - 8 / 4 % 3", "5"},
    {"-3 * (1_000 - 0x3e6)", "-6"},
    {"7 / 0 + 7 % 0 + (6 & 3)", "9"},
    {"2s + 1m + 5ms + 1KiB", "63029"},
    {"0xffffffffffffffff + 1", "18446744073709551616"},
    {"0xffffffffffffffff * 0xffffffffffffffff * 9 > 0xffffffffffffffff", "1"},
    {"1 < 2 < 3", "1"},
    {"3 > 2 > 2", "0"},
    {"not 1 == 2 and (0 or 5)", "1"},
    {"0 and 1 unless 0 or 1", "1"},
    {"count(ports)", "2"},
    {"count(ports: key.protocol == 17)", "1"},
    {"sum(ports.packets)", "14"},
    {"sum(ports: packets - sizes[0] - value.sizes[1])", "0"},
    {"min(ports.balance)", "-2"},
    {"max(ports.key.number)", "80"},
    {"all(ports: packets >= 4)", "1"},
    {"all(ports: balance > 0)", "0"},
    {"any(ports: balance < least + 4)", "1"},
    {"min(recent) + max(recent) + 10 * all(recent: value > 0)", "10"},
    {"lost - old(lost) + sum(.bss.lost)", "6"},
    {"old(sum(ports.packets))", "8"},
    {"sum(ports: packets - old(packets))", "7"},
    {"old(sum(ports: old(packets)))", "8"},
    {"count(lengths)", "10"},
    {"count(lengths: value == 0)", "8"},
    {"min(lengths)", "0"},
    {"sum(lengths: value + 1)", "24"},
    {"sum(lengths: key * value)", "46"},
    {"all(lengths: value >= old(value))", "0"},
    {"checksum(ports) == old(checksum(ports))", "0"},
    {"full(ports) or full(recent)", "0"},
    {"sum(ports.packets) + lost == visit.runs", "1"},
    {"visit.bytes / visit.packets + visit.time", "1545"},
    {"old(count(recent))", "unknown"},
};

constexpr Row mistakes[] = {
    {"", "m.toml:3: this formula ends where it needs a number or a name"},
    {"count(ports) = 1", "write =="},
    {"1 && 2", "write and"},
    {"(1", "needs \")\""},
    {"1.5", "scale the other side"},
    {"18446744073709551616", "at most 64 bits"},
    {"count(prots)", "did you mean \"ports\""},
    {"sum(ports.pakets)", "did you mean \"packets\""},
    {"sum(ports)", "ports has several fields"},
    {"sum(ports.sizes)", "needs an index below 2"},
    {"sum(ports.sizes[2])", "needs an index below 2"},
    {"sum(ports.packets.low)", "goes on past a number"},
    {"ports.packets > 0", "write sum(ports.packets)"},
    {"packets > 0", "write visit.packets"},
    {"visit.pakets", "did you mean \"packets\""},
    {"summ(ports.packets)", "did you mean \"sum\""},
    {"all(ports: packets < count(ports))", "move it outside"},
    {"checksum(ports.packets)", "write only ports"},
    {"twin(count(ports))", "ports has no twin"},
    {"old(twin(1))", "a twin has no past"},
    {"1 \x1b[2J", "\\x1b"},
};

void the_kernel_changes_what_is_known() {
    expect_equal(world().value_of("full(recent)", true), "1");
    expect_equal(world().value_of("full(ports)", true), "0");
    expect_equal(world().value_of("all(ports: packets < visit.bytes)", true), "unknown");
}

void sizes_are_limited() {
    expect_error([] { world().compiled(std::string(40, '(') + "1" + std::string(40, ')')); }, "too involved");
    expect_error([] { world().compiled(std::string(2000, '1')); }, "over 1024 characters");
    std::string doubling = "1";
    for (int round = 0; round < 25; ++round) doubling = "(0<" + doubling + "<2)";
    expect_error([&] { world().compiled(doubling); }, "too involved");
    const std::vector many(agent::max_assertions + 1, agent::AssertionText{.text = "1", .place = "here"});
    expect_error([&] { agent::compile_assertions(many, world().cargo.file.object, world().terms); }, "at most 64");
}

void a_host_refuses_a_malformed_formula() {
    using Op = Formula::Step::Op;
    const std::function<void(Formula&)> damages[] = {
        [](Formula& it) { it.steps.clear(); },
        [](Formula& it) { it.steps.push_back({Op::add}); },
        [](Formula& it) { it.steps.push_back({Op::constant}); },
        [](Formula& it) { it.steps = {{Op::measure, 1}}; },
        [](Formula& it) { it.steps = {{Op::value, 0}}; },
        [](Formula& it) { it.steps = {{Op::circumstance, agent::circumstance_names.size()}}; },
        [](Formula& it) {
            it.steps.insert(it.steps.end(), 40, {Op::constant}), it.steps.insert(it.steps.end(), 40, {Op::add});
        },
        [](Formula& it) { it.measures.resize(200, Formula::Measure(it.measures[0])); },
        [](Formula& it) { it.measures[0].map = 99; },
        [](Formula& it) { it.measures[0].term = {{Op::measure, 0}}; },
        [](Formula& it) { it.measures[0].term = {{Op::key, 0}}; },
        [](Formula& it) { it.measures[0].parts[0].offset = 9; },
        [](Formula& it) { it.measures[0].parts[0].size = 3; },
    };
    agent::Charter charter = world().bundle.charter.body;
    const auto receive = [&] { agent::decode<agent::Charter>(agent::encode(charter), "it"); };
    for (const auto& damage : damages) {
        charter.assertions = {{.formula = world().compiled("sum(ports.packets)")}};
        receive();
        damage(charter.assertions[0].formula);
        expect_error(receive, "an assertion");
    }
}

const Suite suite("user/agent/formula", [] {
    Cases cases = rows(values, [](const Row& row) { expect_equal(world().value_of(row.name), row.expected); });
    for (Case& one :
         rows(mistakes, [](const Row& row) { expect_error([&] { world().compiled(row.name); }, row.expected); }))
        cases.push_back({"refuses " + printable(one.name), one.body});
    cases.insert(cases.end(), {{"the kernel changes what is known", the_kernel_changes_what_is_known},
                               {"sizes are limited", sizes_are_limited},
                               {"a host refuses a malformed formula", a_host_refuses_a_malformed_formula}});
    return cases;
});

}  // namespace
}  // namespace formulas
}  // namespace weir::test
