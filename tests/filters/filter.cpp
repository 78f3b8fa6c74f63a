#include "tests/filters/filter.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tests/support/process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::test::filters {
namespace {

Object built_object(const std::string& name, std::vector<std::string> settings) {
    const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "filters" / (name + ".o");
    return read_object(bytes_of(read_file(path)), name, {.settings = std::move(settings)});
}

Counts counts_in(Map& map, std::string (*key_text)(Bytes)) {
    Counts counts;
    map.for_each([&](Bytes key, Bytes value) {
        auto& words = counts[key_text(key)];
        std::memcpy(words.data(), value.data(), std::min(value.size(), sizeof words));
    });
    return counts;
}

}  // namespace

void expect_counts(const Counts& actual, const Counts& expected) {
    for (const auto& [key, words] : expected) {
        expect(actual.contains(key), "an entry for " + key);
        expect_equal(actual.at(key), words, "the entry for " + key);
    }
    for (const auto& [key, words] : actual) expect(expected.contains(key), "no entry for " + key);
}

Filter::Filter(const std::string& name, std::vector<std::string> settings)
    : object_(built_object(name, std::move(settings))) {
    const Verified program = accepted(object_.programs.at(0).program);
    start(compiled_, program, {});
    start(interpreted_, program, {.on_step = [this](size_t, Pc, const Registers&) { ++instructions_; }});
}

void Filter::start(Machine& machine, const Verified& program, RunOptions options) {
    options.on_event = [&machine](const MapSpec&, Bytes event) {
        machine.events.emplace_back(event.begin(), event.end());
    };
    machine.maps = std::make_shared<MapStore>(object_.maps);
    machine.instance.emplace(std::vector{program}, machine.maps, fastest_engine(), std::move(options));
}

uint32_t Filter::run(const Frame& frame, uint64_t time_ns) {
    const Packet packet{frame.data(), uint32_t(frame.size()), uint32_t(frame.size())};
    instructions_ = 0;
    const Instance::Result reference = interpreted_.instance->run(0, packet, time_ns);
    const Instance::Result result = compiled_.instance->run(0, packet, time_ns);
    expect_equal(result.verdict, reference.verdict, "the JIT's verdict");
    expect(std::ranges::equal(result.frame, reference.frame), "both engines to leave the same frame");
    expect(instructions_ <= max_instructions(), "no more instructions than the verifier's bound");
    output_.assign(result.frame.begin(), result.frame.end());
    return result.verdict;
}

uint64_t Filter::max_instructions() const { return compiled_.instance->programs()[0].facts().max_instructions; }

void Filter::set(std::string_view map, Bytes key, Bytes value) {
    for (const Machine* machine : {&compiled_, &interpreted_})
        expect_equal(machine->maps->named(map)->set(key, value), 0, "the update's result");
}

Counts Filter::counts(std::string_view map, std::string (*key_text)(Bytes)) const {
    Counts counts = counts_in(*compiled_.maps->named(map), key_text);
    expect_counts(counts, counts_in(*interpreted_.maps->named(map), key_text));
    return counts;
}

uint64_t Filter::global() const {
    const auto data =
        std::ranges::find_if(*object_.maps, [](const MapSpec& map) { return map.is_global_data && !map.frozen; });
    expect(data != object_.maps->end(), "a writable global");
    return counts(data->name, [](Bytes) { return std::string(); }).at("")[0];
}

const std::vector<Frame>& Filter::events() const {
    expect(compiled_.events == interpreted_.events, "the same events from both engines");
    return compiled_.events;
}

std::string flow_key(Bytes key) { return load<Flow>(key.data()).text(); }

std::string address_key(Bytes key) { return text_of(load<Address>(key.data())); }

const std::vector<Frame>& generated_traffic() {
    static const std::vector<Frame> frames = [] {
        traffic::Generator generator({.flows = 100, .hosts = 64});
        std::vector<Frame> made(20'000);
        for (Frame& frame : made) {
            const Bytes bytes = generator.next().bytes;
            frame.assign(bytes.begin(), bytes.end());
        }
        return made;
    }();
    return frames;
}

}  // namespace weir::test::filters
