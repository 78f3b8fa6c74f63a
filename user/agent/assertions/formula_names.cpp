#include "user/agent/assertions/formula_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "user/agent/assertions/tally.hpp"
#include "user/object/field.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {
namespace {

/// If `path` is `head` or goes on from it, leaves what follows.
bool take_path_head(std::string_view& path, std::string_view head) {
    if (!path.starts_with(head)) return false;
    const std::string_view rest = path.substr(head.size());
    if (!rest.empty() && rest[0] != '.' && rest[0] != '[') return false;
    path = rest.substr(rest.starts_with('.'));
    return true;
}

/// The members of one without a name count as its parent's.
void list_members(const object::Field& parent, std::vector<object::Field>& members) {
    for (const Member& member : parent.type().members) {
        const object::Field field = parent.member(member);
        if (!member.name.empty())
            members.push_back(field);
        else if (field.type().has_fields())
            list_members(field, members);
    }
}

}  // namespace

FormulaNames::InMap FormulaNames::map(std::string_view name) const {
    std::optional<InMap> longest;
    Setting::Words known;
    for (uint32_t index = 0; index < maps_.size(); ++index) {
        const MapSpec& map = spec(index);
        if (map.frozen || map.is_template || has_members(map) || carries_events(map)) continue;
        if (is_for_assertions(maps_[index])) continue;
        known.push_back(map.name);
        std::string_view path = name;
        if (take_path_head(path, map.name) && (!longest || path.size() < longest->path.size())) longest = {index, path};
    }
    if (longest) return *longest;
    name = name.substr(0, name.find('.', 1));
    tokens_.fail(fmt::format("the agent has no map {} that holds entries", name),
                 known.empty() ? "" : suggestion(name, known));
}

FormulaNames::InMap FormulaNames::variable(std::string_view name) const {
    std::optional<InMap> found;
    Setting::Words known;
    for (uint32_t index = 0; index < maps_.size(); ++index) {
        const MapSpec& map = spec(index);
        std::string_view path = name;
        if (!map.is_global_data && take_path_head(path, map.name))
            tokens_.fail(fmt::format("{} is a map, and a formula needs one number from it", map.name),
                         fmt::format("write {}({})", path.empty() ? "count" : "sum", name));
        const TypeId type = value_format(object_.types.get(), map).type;
        if (!map.is_global_data || type == 0 || is_for_assertions(maps_[index])) continue;
        for (const Member& member : (*object_.types)[type].members) {
            known.push_back(member.name);
            path = name;
            if (!take_path_head(path, member.name)) continue;
            if (found)
                tokens_.fail(fmt::format("several stages have a variable {}", name),
                             fmt::format("write sum({}.{})", map.name, name));
            found = {index, name};
        }
    }
    if (found) return *found;
    const std::string cause = fmt::format("the agent has no global variable {}", name);
    if (std::ranges::count(circumstance_names, name) != 0) tokens_.fail(cause, fmt::format("write visit.{}", name));
    tokens_.fail(cause, known.empty() ? "" : suggestion(name, known));
}

bool FormulaNames::is_constant(std::string_view name, uint32_t map) const {
    const auto has_it = [&](const MapSpec& one) {
        const TypeId type = value_format(object_.types.get(), one).type;
        std::vector<object::Field> members;
        if (type != 0) list_members({*object_.types, type}, members);
        return std::ranges::count(members, name, &object::Field::name) != 0;
    };
    return name != "key" && name != "value" && !has_it(spec(map)) &&
           std::ranges::any_of(*object_.maps, [&](const MapSpec& one) { return one.frozen && has_it(one); });
}

FormulaNames::Part FormulaNames::part(uint32_t map, std::string_view path) const {
    const std::string whole = fmt::format("{}{}{}", spec(map).name, path.empty() ? "" : ".", path);
    const auto& numbers = maps_[map].numbers;
    if (const auto named = std::ranges::find(numbers, path, &Field::name); named != numbers.end()) return {*named};

    const bool is_in_key = !spec(map).is_global_data && take_path_head(path, "key");
    if (!is_in_key && !spec(map).is_global_data) take_path_head(path, "value");
    const ValueFormat format = (is_in_key ? key_format : value_format)(object_.types.get(), spec(map));
    if (format.type != 0) return {typed_part(format.type, path, whole), is_in_key};
    if (!path.empty() || !std::has_single_bit(format.size) || format.size > sizeof(uint64_t))
        tokens_.fail(fmt::format("there are no types to find {} in", whole), "compile the program with -g");
    return {{.size = static_cast<uint8_t>(format.size)}, is_in_key};
}

Field FormulaNames::typed_part(uint32_t type, std::string_view path, std::string_view whole) const {
    std::optional<object::Field> at(object::Field{*object_.types, type});
    while (at->type().has_fields() || at->type().kind == BtfType::Kind::array) {
        if (at->type().kind == BtfType::Kind::array) {
            uint32_t index = UINT32_MAX;
            if (path.starts_with('[')) std::from_chars(path.data() + 1, path.data() + path.size(), index);
            if (index >= at->type().count || !take_path_head(path, fmt::format("[{}]", index)))
                tokens_.fail(fmt::format("{} needs an index below {}", whole, at->type().count), "write it as in [0]");
            at.emplace(at->element(index));
            continue;
        }
        std::vector<object::Field> members;
        list_members(*at, members);
        Setting::Words known;
        for (const object::Field& member : members) known.push_back(member.name);
        const auto member = std::ranges::find_if(members, [&](auto& one) { return take_path_head(path, one.name); });
        if (member == members.end())
            tokens_.fail(fmt::format(fmt::runtime(path.empty() ? "{} has several fields" : "there is no {}"), whole),
                         suggestion(path, known));
        at.emplace(*member);
    }
    if (!path.empty()) tokens_.fail(fmt::format("there is no {}", whole), "that goes on past a number");
    if (!at->is_word() || at->bit_size != 0 || at->bit_offset % 8 != 0 || !std::has_single_bit(at->type().size))
        tokens_.fail(fmt::format("{} is not a number of 1, 2, 4 or 8 bytes", whole), "assert on it in the program");
    return {.offset = static_cast<uint32_t>(at->bit_offset / 8),
            .size = static_cast<uint8_t>(at->type().size),
            .is_signed = at->type().is_signed,
            .is_big_endian = at->is_big_endian()};
}

uint64_t FormulaNames::circumstance(std::string_view name) const {
    const auto* const found = std::ranges::find(circumstance_names, name);
    if (found != circumstance_names.end()) return found - circumstance_names.begin();
    tokens_.fail(fmt::format("there is no visit.{}", name),
                 suggestion(name, {circumstance_names.begin(), circumstance_names.end()}));
}

uint32_t FormulaNames::twin_of(uint32_t map) const {
    const auto twin = std::ranges::find(maps_, map, &MapTerms::twin_of);
    if (twin != maps_.end()) return twin - maps_.begin();
    tokens_.fail(fmt::format("{} has no twin", spec(map).name),
                 "use twin() in [[assertions]], on a map that the packet program changes");
}

uint32_t FormulaNames::shadow_of(uint32_t map, std::string_view path, bool is_by_key) const {
    const auto [field, is_in_key] = part(map, path);
    const std::vector<Field>& shadows = maps_[tally()].numbers;
    const auto found = std::ranges::find(shadows, tally::shadow_name({map, field.offset}, is_by_key), &Field::name);
    if (found != shadows.end() && !is_in_key) return found->offset;
    tokens_.fail(fmt::format("the program does not just add to this field of {}", spec(map).name),
                 "choose a 64-bit field that only weir_count changes, in a map with keys of at most 16 words");
}

uint32_t FormulaNames::tally() const {
    const auto found = std::ranges::find(maps_, tally::map_name, &MapTerms::name);
    if (found != maps_.end()) return found - maps_.begin();
    tokens_.fail("this agent does not count its runs or its updates", "use that function in [[assertions]]");
}

}  // namespace weir::agent
