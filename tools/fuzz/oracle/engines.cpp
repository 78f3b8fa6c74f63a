#include "tools/fuzz/oracle/engines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/packets.hpp"
#include "tools/fuzz/oracle/runs.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/instance.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::fuzz {
namespace {

/// All that could be seen of some runs, in order.
class Transcript {
public:
    void add(std::string_view what, uint64_t number, Bytes bytes = {}) {
        entries_.push_back({what, number, {bytes.begin(), bytes.end()}});
    }

    void require_same_as(const Transcript& reference) const {
        const auto [ours, theirs] = std::ranges::mismatch(entries_, reference.entries_);
        if (ours == entries_.end() && theirs == reference.entries_.end()) return;
        throw Finding(fmt::format("the JIT gives {}\nwhere the interpreter gives {}",
                                  ours == entries_.end() ? "no more" : ours->describe(),
                                  theirs == reference.entries_.end() ? "no more" : theirs->describe()));
    }

private:
    struct Entry {
        std::string_view what;
        uint64_t number;
        Octets bytes;

        std::string describe() const {
            return fmt::format("{} {:#x} {:02x}", what, number,
                               fmt::join(Bytes(bytes).first(std::min<size_t>(bytes.size(), 128)), ""));
        }
        bool operator==(const Entry&) const = default;
    };
    std::vector<Entry> entries_;
};

Transcript run_instance(const Verified& program, EngineKind kind, uint32_t seed) {
    constexpr size_t count = 17;
    static GuardedPackets frames(count, false);
    Random random(seed);
    for (size_t i = 0; i < count; ++i) frames.replace(i, RandomFrame(random).packet());

    Transcript seen;
    RunOptions options = options_for(program, random);
    options.on_print = [&](std::string_view text) { seen.add("the text", 0, bytes_of(text)); };
    options.on_event = [&](const MapSpec&, Bytes event) { seen.add("the event", 0, event); };
    const std::shared_ptr<MapStore> maps = filled_maps(program.program(), random);
    Instance instance({program}, maps, kind, std::move(options));
    const Batch batch = frames.batch();
    std::array<uint64_t, count> times_ns;
    for (uint64_t& time : times_ns) time = awkward_number(random);
    std::array<uint32_t, count> verdicts{};
    instance.run(0, batch, times_ns.data(), verdicts.data(),
                 [&](size_t, const Instance::Result& result) { seen.add("the frame", result.length, result.frame); });
    for (size_t i = 0; i < count; ++i)
        seen.add("the verdict and the caller's frame", verdicts[i], {batch.data[i], batch.captured[i]});
    for (MapIndex index = 0; index < maps->specs().size(); ++index) {
        maps->at(index)->for_each([&](Bytes key, Bytes value) {
            seen.add("a key of map", index, key);
            seen.add("a value of map", index, value);
        });
    }
    return seen;
}

Transcript run_over_memory(const Verified& program, EngineKind kind, uint32_t seed) {
    static const GuardedPages pages(1);
    Random random(seed);
    Transcript seen;
    const size_t size = program.program().memory_size;
    for (const std::span memory : {pages[0].first(size), pages[0].last(size)}) {
        fill_awkwardly(memory, random);
        const uint64_t result = run_on_memory(program, memory, kind);
        seen.add("the result and memory", result, memory);
    }
    return seen;
}

bool is_filter(const Verified& program) try {
    const Engine takes_it(program, EngineKind::interpreter);
    return program.program().maps->empty();
} catch (const Error&) {
    return false;
}

}  // namespace

void check_engines(const Verified& program, uint32_t seed) {
    if (program.facts().max_instructions > max_fuzzed_steps || !has_real_maps(program.program())) return;
    const Hook& hook = *program.program().hook;
    const auto run = &hook == &memory_hook ? run_over_memory : run_instance;
    run(program, fastest_engine(), seed).require_same_as(run(program, EngineKind::interpreter, seed));
    if (&hook == &memory_hook || !is_filter(program)) return;
    const auto interpreted = [&](const Packet& packet) {
        return trusted_result(interpret(program.code(), hook, {packet}, max_fuzzed_steps), "the filter");
    };
    check_verdicts(program, interpreted, seed);
}

void check_verdicts(const Verified& filter, const Oracle& oracle, uint32_t seed) {
    // Neither is a whole number of lanes.
    static GuardedPackets sets[] = {{35, true}, {17, false}};
    static const GuardedPages verdict_page(1);
    Random random(seed);
    std::vector<uint32_t> expected;
    for (GuardedPackets& packets : sets) {
        for (size_t i = 0; i < packets.batch().count; ++i) {
            if (i % 2 == 1) packets.replace(i, RandomFrame(random).packet());
            expected.push_back(oracle(packets.batch()[i]));
        }
    }
    for (const EngineKind kind : engine_kinds) {
        if (!cpu_supports(kind)) continue;
        const Engine engine(filter, kind);
        for (auto wanted = expected.begin(); const GuardedPackets& packets : sets) {
            const Batch batch = packets.batch();
            auto* verdicts = reinterpret_cast<uint32_t*>(verdict_page[0].last(batch.count * sizeof(uint32_t)).data());
            std::fill_n(verdicts, batch.count, 0xbadbad);
            engine.run(batch, verdicts);
            for (size_t i = 0; i < batch.count; ++i, ++wanted)
                if (verdicts[i] != *wanted)
                    throw Finding(fmt::format("{} gives {:#x} and not {:#x}, for the packet {:02x}", name_of(kind),
                                              verdicts[i], *wanted,
                                              fmt::join(batch.data[i], batch.data[i] + batch.captured[i], "")));
        }
    }
}

}  // namespace weir::fuzz
