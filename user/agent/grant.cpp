#include <algorithm>

#include "user/agent/admit.hpp"
#include "vm/program/helper.hpp"

namespace weir::agent {
namespace {

Policy::Data either_data(Policy::Data one, const Policy::Data& other) {
    one.parts |= other.parts;
    one.maps.insert(other.maps.begin(), other.maps.end());
    return one;
}

/// Each action includes observing.
Actions common_actions(Actions one, Actions other) { return one && other ? (one & other) | observes : 0; }

/// A policy that names none has defaults of its own, so the names are not enough to go by.
std::optional<Policy::Names> common_helpers(const Policy& one, const Policy& other) {
    if (!one.helpers && !other.helpers) return std::nullopt;
    Policy::Names names;
    for (const Helper& helper : all_helpers())
        if (one.allows(helper) && other.allows(helper)) names.emplace(helper.name);
    return names;
}

std::optional<Policy::Names> common_map_kinds(const Policy& one, const Policy& other) {
    if (!one.map_kinds && !other.map_kinds) return std::nullopt;
    constexpr uint32_t map_types = 64;
    Policy::Names names;
    for (uint32_t type = 0; type < map_types; ++type)
        if (const MapKind* kind = map_kind(type); kind && one.allows(*kind) && other.allows(*kind))
            names.emplace(kind->name);
    return names;
}

bool keeps_no_secret(const Policy& policy) { return policy.secret == Policy::Data{}; }

bool lets_secrets_into(const Policy& policy, const std::string& map) {
    return keeps_no_secret(policy) || policy.released.contains(map) || policy.held.contains(map);
}

bool releases_to(const Policy& host, const std::string& map, std::string_view owner) {
    const auto found = host.released.find(map);
    return found == host.released.end() ? keeps_no_secret(host) : found->second.contains(owner);
}

}  // namespace

Policy grant(const Policy& host, const Policy& permits, std::string_view owner) {
    Policy granted{.hooks = static_cast<uint8_t>(host.hooks & permits.hooks),
                   .actions = common_actions(host.actions, permits.actions),
                   .helpers = common_helpers(host, permits),
                   .map_kinds = common_map_kinds(host, permits),
                   .secret = either_data(host.secret, permits.secret),
                   .untrusted = either_data(host.untrusted, permits.untrusted),
                   .max_instructions = std::min(host.max_instructions, permits.max_instructions),
                   .max_memory = std::min(host.max_memory, permits.max_memory),
                   .allowance = std::min(host.allowance, permits.allowance),
                   .fails_closed = host.fails_closed && permits.fails_closed,
                   .hardened = host.hardened || permits.hardened};
    Policy::Names named;
    for (const Policy* policy : {&host, &permits}) {
        named.insert(policy->held.begin(), policy->held.end());
        for (const auto& [map, recipients] : policy->released) named.insert(map);
    }
    for (const std::string& map : named) {
        if (!lets_secrets_into(host, map) || !lets_secrets_into(permits, map)) continue;
        if (releases_to(host, map, owner))
            granted.released[map].emplace(owner);
        else
            granted.held.insert(map);
    }
    return granted;
}

}  // namespace weir::agent
