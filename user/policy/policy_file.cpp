#include "user/policy/policy_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "vm/program/helper.hpp"
#include "vm/program/map.hpp"

namespace weir {
namespace {

using Words = Setting::Words;

/// The words for the members of a set of bits, from the lowest bit up.
struct Bits {
    std::string_view what;
    Words words;

    uint8_t read(const Setting& item) const { return 1 << item.choice(words, what); }
    uint8_t read_all(const Setting& list) const {
        uint8_t bits = 0;
        for (const Setting& item : list.items()) bits |= read(item);
        return bits;
    }
    std::vector<std::string> names(uint8_t bits) const {
        std::vector<std::string> all;
        for (size_t i = 0; i < words.size(); ++i)
            if (bits >> i & 1) all.emplace_back(words[i]);
        return all;
    }
};

Bits hook_bits() { return {"a hook", {socket_hook.name, xdp_hook.name, tc_hook.name, cgroup_hook.name}}; }
Bits action_bits() { return {"an action", {name_of(observes), name_of(drops), name_of(modifies), name_of(steers)}}; }
Bits part_bits() { return {"a part of a packet, or \"map:NAME\"", {"payload", "addresses", "ports"}}; }
static_assert(at_socket == 1 && at_xdp == 2 && at_tc == 4 && at_cgroup == 8 && address_part == 2 && port_part == 4);

constexpr std::string_view map_prefix = "map:";

Words policy_keys() {
    return {"hooks", "actions",          "helpers",    "maps",      "secret",     "untrusted", "release",
            "hold",  "max_instructions", "max_memory", "allowance", "when_spent", "harden"};
}

std::string name_in(const Setting& item, size_t start = 0) {
    const std::string name = item.text().substr(start);
    if (name.empty() || name.front() == ' ' || name.back() == ' ')
        item.fail(fmt::format("\"{}\" needs a name, with no spaces round it", item.text()));
    return name;
}

Policy::Names names_in(const Setting& list) {
    Policy::Names names;
    for (const Setting& item : list.items()) names.insert(name_in(item));
    return names;
}

Policy::Data data_in(const Setting& list) {
    Policy::Data data;
    for (const Setting& item : list.items()) {
        if (item.text().starts_with(map_prefix))
            data.maps.insert(name_in(item, map_prefix.size()));
        else
            data.parts |= part_bits().read(item);
    }
    return data;
}

Policy::Names helpers_in(const Setting& list) {
    Words known;
    for (const Helper& helper : all_helpers())
        if (helper.hooks != at_memory) known.push_back(helper.name);
    Policy::Names names;
    for (const Setting& item : list.items()) {
        const std::string name = item.text().substr(item.text().starts_with("bpf_") ? 4 : 0);
        if (std::ranges::count(known, name) == 0)
            item.fail(fmt::format("\"{}\" is not a helper that weir models", item.text()), suggestion(name, known));
        names.insert(name);
    }
    return names;
}

Policy::Names map_kinds_in(const Setting& list) {
    constexpr uint32_t map_types = 64;
    Words known;
    for (uint32_t type = 0; type < map_types; ++type)
        if (const MapKind* kind = map_kind(type)) known.push_back(kind->name);
    Policy::Names names;
    for (const Setting& item : list.items()) names.emplace(known[item.choice(known, "a kind of map")]);
    return names;
}

/// Whatever follows `[release]` is part of it, so a rule that was added at the end of the file would be lost there.
void read_releases(const Setting& table, Policy& policy) {
    for (const Setting& map : table.members()) {
        if (map.key().starts_with(map_prefix))
            policy.released[map.key().substr(map_prefix.size())].merge(names_in(map));
        else if (std::ranges::count(policy_keys(), map.key()) == 0)
            policy.released[map.key()].merge(names_in(map));
        else
            map.fail(fmt::format("under [release], {} would be a map's name", map.key()),
                     fmt::format("move it above [release], or write \"map:{}\" if it is one", map.key()));
    }
}

std::string toml_list(const auto& names) {
    std::vector<std::string> quoted;
    for (const std::string& name : names) quoted.push_back(toml_string(name));
    return fmt::format("[{}]", fmt::join(quoted, ", "));
}

std::string toml_list_of(const Policy::Data& data) {
    std::vector<std::string> names = part_bits().names(data.parts);
    for (const std::string& map : data.maps) names.push_back(std::string(map_prefix) + map);
    return toml_list(names);
}

}  // namespace

Policy read_policy(Input& input) { return policy_from(Setting::read(input)); }

Policy policy_from(const Setting& table) {
    table.allow_only(policy_keys());
    Policy policy;
    if (const auto value = table.find("hooks")) policy.hooks = hook_bits().read_all(*value);
    if (const auto value = table.find("actions")) policy.actions = action_bits().read_all(*value);
    if (const auto value = table.find("helpers")) policy.helpers = helpers_in(*value);
    if (const auto value = table.find("maps")) policy.map_kinds = map_kinds_in(*value);
    if (const auto value = table.find("secret")) policy.secret = data_in(*value);
    if (const auto value = table.find("untrusted")) policy.untrusted = data_in(*value);
    if (const auto value = table.find("release")) read_releases(*value, policy);
    if (const auto value = table.find("hold")) policy.held = names_in(*value);
    if (const auto value = table.find("max_instructions")) policy.max_instructions = value->count();
    if (const auto value = table.find("max_memory")) policy.max_memory = value->size();
    if (const auto value = table.find("allowance")) policy.allowance = value->count();
    if (const auto value = table.find("harden")) policy.hardened = value->flag();
    if (const auto value = table.find("when_spent")) {
        policy.fails_closed = value->choice({"pass", "drop"}, "what can become of packets") == 1;
        if (policy.fails_closed && !(policy.actions & drops))
            value->fail("only a program that may drop packets can fail closed", "add \"drop\" to actions");
    }
    return policy;
}

std::string text_of(const Policy& policy) {
    const Policy usual;
    std::string text;
    const auto put = [&](std::string_view key, const auto& value) { text += fmt::format("{} = {}\n", key, value); };
    put("hooks", toml_list(hook_bits().names(policy.hooks)));
    put("actions", toml_list(action_bits().names(policy.actions)));
    if (policy.helpers) put("helpers", toml_list(*policy.helpers));
    if (policy.map_kinds) put("maps", toml_list(*policy.map_kinds));
    put("secret", toml_list_of(policy.secret));
    if (policy.untrusted != usual.untrusted) put("untrusted", toml_list_of(policy.untrusted));
    if (!policy.held.empty()) put("hold", toml_list(policy.held));
    put("max_instructions", policy.max_instructions);
    put("max_memory", toml_size(policy.max_memory));
    if (policy.allowance != usual.allowance) put("allowance", policy.allowance);
    if (policy.fails_closed) put("when_spent", "\"drop\"");
    if (!policy.hardened) put("harden", false);
    if (!policy.released.empty()) text += "\n[release]\n";
    for (const auto& [map, recipients] : policy.released) {
        const bool needs_prefix = std::ranges::count(policy_keys(), map) > 0 || map.starts_with(map_prefix);
        put(toml_key(needs_prefix ? std::string(map_prefix) + map : map), toml_list(recipients));
    }
    return text;
}

}  // namespace weir
