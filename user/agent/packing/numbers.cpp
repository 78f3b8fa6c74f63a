#include "user/agent/packing/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "user/object/guesses.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

constexpr size_t max_numbers = 32768;

/// In the order of `Field::Merge`. The last makes a field no number.
Setting::Words merge_words() { return {"sum", "min", "max", "first", "latest", "bits", "none"}; }

using MergeRule = std::optional<Field::Merge>;

MergeRule rule_from(const Setting& setting) {
    const size_t index = setting.choice(merge_words(), "a way to merge");
    return index <= static_cast<size_t>(Field::Merge::last) ? MergeRule(static_cast<Field::Merge>(index))
                                                            : std::nullopt;
}

/// "maxRTT" as "max_rtt".
std::string in_snake_case(std::string_view name) {
    std::string words;
    for (unsigned char before = 0; const unsigned char letter : name) {
        if (std::isupper(letter) && std::islower(before)) words += '_';
        words += static_cast<char>(std::tolower(before = letter));
    }
    return words;
}

MergeRule rule_by_qualifier(std::string_view name) {
    using enum Field::Merge;
    using object::mentions;
    if (mentions(name, {"by", "per", "histogram", "hist", "count", "counts", "total", "sum"})) return sum;
    if (mentions(name, {"max", "maximum", "peak", "most", "highest", "largest", "longest", "biggest"})) return max;
    if (mentions(name, {"min", "minimum", "least", "lowest", "smallest", "shortest"})) return min;
    if (mentions(name, {"first", "earliest", "initial"})) return first;
    if (mentions(name, {"last", "latest", "previous", "prev", "next", "current"})) return latest;
    return std::nullopt;
}

bool names_tally(std::string_view name) {
    return object::mentions(name,
                            {"bytes", "packets", "pkts", "segments", "hits", "errors", "drops", "events", "flows"});
}

/// It tells things apart, or is a time or a ratio: no sum of several would mean anything.
bool names_attribute(std::string_view name) {
    // clang-format off
    return object::mentions(name, {
        "action", "allow", "average", "avg", "code", "cookie", "cpu", "deadline", "dport", "enabled", "ethertype",
        "family", "hash", "id", "idx", "ifindex", "index", "key", "kind", "limit", "mark", "mean", "pad", "padding",
        "percent", "pid", "port", "proto", "protocol", "rate", "ratio", "reserved", "seq", "sequence", "since", "spi",
        "sport", "stamp", "start", "state", "threshold", "timestamp", "ts", "ttl", "type", "uid", "unused", "verdict",
        "version", "vlan", "vni", "when"});
    // clang-format on
}

/// `name` is the nearest that it has: its own, its array's or its variable's.
MergeRule likely_rule(const object::Field& field, std::string_view own_name, bool is_element) {
    const std::string name = in_snake_case(own_name);
    if (field.type().kind == BtfType::Kind::boolean) return Field::Merge::bits;
    if (field.type().kind == BtfType::Kind::enumeration || field.is_big_endian()) return std::nullopt;
    const bool is_raw_byte = is_element && field.bits() == 8;
    const bool is_histogram = is_element && field.bits() == 64;
    const MergeRule qualified = rule_by_qualifier(name);
    if (qualified == Field::Merge::sum || (qualified && !is_raw_byte)) return qualified;
    if (is_raw_byte) return std::nullopt;
    if (names_tally(name)) return Field::Merge::sum;
    if (object::mentions(name, {"flags", "mask", "bits", "bitmap", "is", "has"})) return Field::Merge::bits;
    return names_attribute(name) && !is_histogram ? std::nullopt : MergeRule(Field::Merge::sum);
}

/// A whole word of a value, which a manifest could give a rule.
struct NumberCandidate {
    Field field;
    MergeRule rule;
};

class NumberFinder {
public:
    explicit NumberFinder(const MapSpec& map) : map_(map) {}

    std::vector<NumberCandidate> in_type(const Types& types) {
        if (types[map_.value_type].parts > max_parts) fail();
        walk({types, map_.value_type, ""}, "", false, false);
        return std::move(found_);
    }

    /// Without a type, only a value of one word is taken for a number unasked.
    std::vector<NumberCandidate> in_bytes() {
        const uint32_t size = map_.value_size;
        if (size == 4 || size == 8) return {{{.size = static_cast<uint8_t>(size)}, rule_of_whole()}};
        for (uint32_t offset = 0; offset + 8 <= size && found_.size() < max_numbers; offset += 8)
            found_.push_back({{fmt::format("[{}]", offset / 8), offset, 8}});
        return std::move(found_);
    }

    [[noreturn]] void fail() const {
        throw Error("map " + map_.name, fmt::format("each of its values holds over {} numbers", max_numbers),
                    "give it more entries, and smaller ones, or make it local");
    }

private:
    static constexpr uint32_t max_parts = 1 << 20;

    /// A map is often named after its key, so only a word such as "max" or "last" tells of its value.
    MergeRule rule_of_whole() const { return rule_by_qualifier(in_snake_case(map_.name)).value_or(Field::Merge::sum); }

    void walk(const object::Field& field, const std::string& path, bool is_element, bool is_opaque) {
        const BtfType& type = field.type();
        if (field.bit_size != 0 || field.is_string() || type.name == "bpf_spin_lock") return;
        is_opaque |= object::is_address(field) && !names_tally(field.name);
        if (type.kind == BtfType::Kind::array) {
            for (uint32_t index = 0; index < type.count; ++index)
                walk(field.element(index), fmt::format("{}[{}]", path, index), true, is_opaque);
        } else if (type.has_fields() && type.kind != BtfType::Kind::union_) {
            for (const Member& member : type.members) {
                const std::string_view dot = path.empty() || member.name.empty() ? "" : ".";
                walk(field.member(member), fmt::format("{}{}{}", path, dot, member.name), false, is_opaque);
            }
        } else if (type.is_number() && field.is_word()) {
            add(field, path, is_opaque ? std::nullopt : likely_rule(field, field.name, is_element));
        }
    }

    void add(const object::Field& field, const std::string& path, MergeRule rule) {
        const auto offset = static_cast<uint32_t>(field.bit_offset / 8);
        if (!found_.empty() && offset < found_.back().field.offset + found_.back().field.size) return;
        if (field.name.empty() && rule == Field::Merge::sum) rule = rule_of_whole();
        found_.push_back({{printable(path), offset, static_cast<uint8_t>(field.type().size), field.type().is_signed,
                           field.is_big_endian()},
                          rule});
    }

    const MapSpec& map_;
    std::vector<NumberCandidate> found_;
};

/// Whether `name` is that field, or the array or the struct that holds it.
bool is_within(std::string_view field, std::string_view name) {
    return field.starts_with(name) &&
           (field.size() == name.size() || field[name.size()] == '.' || field[name.size()] == '[');
}

void apply_rules(const Setting& table, const std::string& prefix, std::span<NumberCandidate> candidates) {
    for (const Setting& member : table.members()) {
        const std::string name = prefix + member.key();
        const auto is_named = [&](const NumberCandidate& one) { return is_within(one.field.name, name); };
        if (std::ranges::none_of(candidates, is_named)) {
            std::set<std::string_view> names;
            for (const auto& [field, rule] : candidates)
                if (!field.name.empty()) names.insert(std::string_view(field.name).substr(0, field.name.find('[', 1)));
            member.fail(fmt::format("the map's values hold no number \"{}\"", name),
                        names.empty() ? "for a value that is one number, write merge = \"max\""
                                      : suggestion(name, {names.begin(), names.end()}));
        }
        if (member.is_table()) {
            apply_rules(member, name + ".", candidates);
            continue;
        }
        const MergeRule rule = rule_from(member);
        for (NumberCandidate& candidate : candidates)
            if (is_named(candidate)) candidate.rule = rule;
    }
}

/// It is for every field that was taken for a number, or if there was none, for every word.
void apply_one_rule(const Setting& setting, std::span<NumberCandidate> candidates) {
    const MergeRule rule = rule_from(setting);
    if (rule && candidates.empty()) setting.fail("the map's values hold no number to merge");
    const bool has_numbers = std::ranges::any_of(candidates, [](const auto& one) { return one.rule.has_value(); });
    for (NumberCandidate& candidate : candidates)
        if (candidate.rule || !has_numbers) candidate.rule = rule;
}

}  // namespace

std::string_view name_of(Field::Merge merge) { return merge_words()[static_cast<size_t>(merge)]; }

std::vector<Field> numbers_of(const MapSpec& map, const Types* types, std::span<const ImageEntry> start,
                              const std::optional<Setting>& merge) {
    NumberFinder finder(map);
    std::vector<NumberCandidate> candidates = types && map.value_type != 0 ? finder.in_type(*types) : finder.in_bytes();
    // A sum would count what the map starts with once for each host.
    for (NumberCandidate& one : candidates)
        if (one.rule == Field::Merge::sum &&
            std::ranges::any_of(start, [&](const ImageEntry& entry) { return one.field.read(entry.value) != 0; }))
            one.rule = Field::Merge::latest;
    if (merge) merge->is_table() ? apply_rules(*merge, "", candidates) : apply_one_rule(*merge, candidates);

    std::vector<Field> numbers;
    for (auto& [field, rule] : candidates) {
        if (!rule) continue;
        field.merge = *rule;
        numbers.push_back(std::move(field));
    }
    if (numbers.size() > max_numbers) finder.fail();
    return numbers;
}

}  // namespace weir::agent
