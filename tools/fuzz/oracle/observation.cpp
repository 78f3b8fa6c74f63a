#include "tools/fuzz/oracle/observation.hpp"

#include <numeric>

#include "tools/fuzz/generate/maps.hpp"
#include "vm/jit/instance.hpp"
#include "vm/program/helper.hpp"

namespace weir::fuzz {
namespace {

constexpr uint8_t only_key[sizeof(uint32_t)]{};

bool is_an_account(const MapSpec& map) { return map.name == Ledger::name || map.name == Ledger::pool_name; }

std::shared_ptr<MapStore> starting_maps(const Program& program, Random random) {
    const std::shared_ptr<MapStore> maps = filled_maps(program, random);
    for (const MapSpec& spec : maps->specs()) {
        Octets value = spec.data;
        value.resize(spec.value_size);
        if (is_an_account(spec)) maps->named(spec.name)->set(only_key, value);
    }
    return maps;
}

/// The answers do not depend on the code, as a rewrite leaves out calls that are dead.
RunOptions answering(Random random) {
    RunOptions options{.seed = random.next()};
    for (const Helper& helper : all_helpers())
        if (helper.traits & Helper::needs_stack)
            options.supplied[std::string(helper.name)] = {one_of(random, {0, 1, 1, -2}), {0xff, 1, 0x80}};
    return options;
}

void read_maps(MapStore& maps, Observation& seen) {
    for (const MapSpec& spec : maps.specs()) {
        if (spec.is_template || is_an_account(spec)) continue;
        std::vector<Octets>& contents = seen.maps[spec.name];
        maps.named(spec.name)->for_each([&](Bytes key, Bytes value) {
            for (const Bytes bytes : {key, value}) contents.emplace_back(bytes.begin(), bytes.end());
        });
    }
    if (Map* pool = maps.named(Ledger::pool_name)) seen.pool = load<Account>(pool->get(only_key)->data());
    if (Map* ledger = maps.named(Ledger::name)) {
        const Bytes value = *ledger->get(only_key);
        seen.account = load<Account>(value.data());
        while (Ledger::offset_of_stop(seen.stops.size()) < value.size())
            seen.stops.push_back(load<uint64_t>(&value[Ledger::offset_of_stop(seen.stops.size())]));
    }
}

}  // namespace

uint64_t Observation::stop_count() const { return std::reduce(stops.begin(), stops.end()); }

Observation observe(const std::vector<Verified>& programs, std::span<const Octets> frames,
                    const Circumstances& circumstances) {
    Observation seen;
    const std::shared_ptr<MapStore> maps = starting_maps(programs.front().program(), Random(circumstances.seed));
    if (circumstances.prepare) circumstances.prepare(*maps);

    RunOptions options = answering(Random(circumstances.seed));
    options.on_print = [&](std::string_view text) { seen.log += text; };
    options.on_event = [&](const MapSpec& map, Bytes event) {
        seen.maps[map.name].emplace_back(event.begin(), event.end());
    };
    if (circumstances.counts_cost)
        options.on_step = [&](size_t program, Pc pc, const Registers&) {
            const Helper* helper = helper_called(programs[program].code()[pc]);
            seen.cost += 1 + (helper ? helper->price(programs[program].facts().at[pc].buffer_bytes) : 0);
        };

    Instance instance(programs, maps, fastest_engine(), std::move(options));
    for (uint64_t time_ns = 0; const Octets& frame : frames) {
        const auto size = static_cast<uint32_t>(frame.size());
        const Instance::Result result = instance.run(0, {frame.data(), size, size}, time_ns += 1000);
        seen.verdicts.push_back(result.verdict);
        seen.frames.emplace_back(result.frame.begin(), result.frame.end());
    }
    read_maps(*maps, seen);
    return seen;
}

}  // namespace weir::fuzz
