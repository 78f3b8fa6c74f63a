#include "user/agent/harden/mischief.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/images.hpp"

namespace weir::agent::harden {
namespace {

using Argument = Helper::Argument;

void remove_entry(Map& map, Bytes key) {
    is_array(map.spec()) ? map.set(key, Blob(map.spec().value_size)) : map.erase(key);
}

/// As someone would who knew it for a count: a little more or less, a multiple, or none.
void alter_number(std::span<uint8_t> value, Dice& dice) {
    const uint8_t size = std::bit_floor(std::min(value.size(), sizeof(uint64_t)));
    const Field field{.offset = static_cast<uint32_t>(size * dice.below(value.size() / size)), .size = size};
    const Field::Number old = field.read(value), step = dice.magnitude(1000);
    field.write(value, dice.pick(std::array<Field::Number, 5>{old + step, old - step, old * 2, old / 2, 0}));
}

void alter_map(Map& map, const std::vector<ImageEntry>& entries, Dice& dice) {
    const ImageEntry& entry = dice.pick(entries);
    Blob key(entry.key.begin(), entry.key.end()), value(entry.value.begin(), entry.value.end());
    const uint64_t way = dice.below(key.empty() ? 3 : 7);
    if (way == 0) dice.flip_a_bit(value);
    if (way == 1) alter_number(value, dice);
    if (way == 2 || way == 3) remove_entry(map, key);
    if (way == 3 || way == 4) dice.flip_a_bit(key);
    if (way == 5) {  // Two entries change places, which leaves every total as it was.
        const ImageEntry& other = dice.pick(entries);
        map.set(other.key, value);
        value.assign(other.value.begin(), other.value.end());
    }
    if (way == 6)
        for (const ImageEntry& each : entries) remove_entry(map, each.key);
    if (way != 2 && way != 6) map.set(key, value);
}

/// The buffer that the helper fills, if it has one.
std::span<uint8_t> output_of(const Helper& helper, const Interceptor::Arguments& given) {
    for (size_t i = 0; i + 1 < given.size(); ++i) {
        auto* const bytes = std::bit_cast<uint8_t*>(given[i]);
        if (helper.arguments[i] == Argument::out) return {bytes, given[i + 1]};
        if (helper.arguments[i] == Argument::value_out)
            return {bytes, std::bit_cast<Map*>(given[0])->spec().value_size};
    }
    return {};
}

}  // namespace

std::string alter_state(MapStore& maps, Dice& dice) {
    std::vector<std::pair<Map*, MapImage>> filled;
    for (MapIndex index = 0; index < maps.specs().size(); ++index)
        if (holds_entries(maps.specs()[index]))
            if (MapImage image = image_in(*maps.at(index)); !image.empty())
                filled.emplace_back(maps.at(index), std::move(image));
    if (filled.empty()) return {};
    const auto& [map, image] = dice.pick(filled);
    alter_map(*map, entries_for(map->spec(), image), dice);
    return map->spec().name;
}

Code skipping(const Verified& program, Pc pc, Dice& dice) {
    Code code = program.code();
    const auto* branch = std::get_if<Branch>(&code[pc]);
    const uint64_t way = dice.below(3);
    if (branch && way == 0) {
        code.insert(code.end(), {Branch{*branch}, Jump{branch->target}});
        *target_of(code[code.size() - 2]) = pc + 1;
        code[pc] = Jump{static_cast<Pc>(code.size() - 2)};
        return code;
    }
    const Origin origin = program.program().origin(pc);
    const auto goes_too = [&](Pc next) {
        const Origin other = program.program().origin(next);
        return std::holds_alternative<Filler>(code[next]) ||
               (way == 1 && origin.line != 0 && other.line == origin.line && other.source == origin.source);
    };
    Pc end = pc + 1;
    while (end < code.size() && goes_too(end)) ++end;
    code[pc] = Jump{end};
    return code;
}

WrongClock::WrongClock(uint64_t start_ns, Dice& dice)
    : start_ns_(start_ns),
      offset_ns_(dice.magnitude(uint64_t{1} << 42)),
      percent_(dice.pick(std::array{0, 10, 50, 100, 200, 10'000})) {}

uint64_t call_truly(const Binding& binding, const Interceptor::Arguments& given) {
    return function_of(*binding.helper)(given[0], given[1], given[2], given[3], given[4], &binding);
}

uint64_t BadHelpers::call(const Binding& binding, Arguments arguments) {
    const Helper& helper = *binding.helper;
    if (fault_.kind == Fault::Kind::lying_helper) return lie(binding, arguments);
    if (!(helper.traits & Helper::spares_on_failure)) std::ranges::fill(output_of(helper, arguments), 0);
    return helper.result == Helper::Result::number ? -ENOMEM : 0;
}

uint64_t BadHelpers::lie(const Binding& binding, Arguments arguments) {
    const Helper& helper = *binding.helper;
    auto* const map = helper.arguments[0] == Argument::map ? std::bit_cast<Map*>(arguments[0]) : nullptr;
    if (map && helper.result == Helper::Result::element) return other_entry(*map);

    const size_t stored = std::ranges::find(helper.arguments, Argument::value) - helper.arguments.begin();
    if (map && stored < arguments.size() && fault_.seed >> 63) {
        const auto* const given = std::bit_cast<const uint8_t*>(arguments[stored]);
        Blob value(given, given + map->spec().value_size);
        flip_bit(value);
        arguments[stored] = std::bit_cast<uint64_t>(value.data());
        return call_truly(binding, arguments);
    }
    const std::span<uint8_t> output = output_of(helper, arguments);
    const bool only_acts =
        output.empty() && helper.map_use & (updates | deletes | queues | takes_events | takes_records);
    if (only_acts && helper.result == Helper::Result::number) return 0;  // It says that it did.

    const uint64_t result = call_truly(binding, arguments);
    flip_bit(output);
    return output.empty() && helper.result == Helper::Result::number ? result ^ uint64_t { 1 } << fault_.seed % 40
                                                                     : result;
}

uint64_t BadHelpers::other_entry(Map& map) {
    Blob& key = other_keys_[&map];
    uint64_t seen = 0;
    if (key.empty())
        map.for_each([&](Bytes each, Bytes) {
            if (fault_.seed % ++seen == 0) key.assign(each.begin(), each.end());
        });
    return key.empty() ? 0 : std::bit_cast<uint64_t>(map.lookup(key.data()));
}

void BadHelpers::flip_bit(std::span<uint8_t> bytes) const {
    if (!bytes.empty()) bytes[fault_.seed / 8 % bytes.size()] ^= 1U << fault_.seed % 8;
}

}  // namespace weir::agent::harden
