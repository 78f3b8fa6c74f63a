// The same few keys every time, so that a target can sign again what was mutated, and a finding repeats.
#pragma once

#include "user/agent/roster.hpp"

namespace weir::fuzz {

constexpr agent::HostIndex fuzzed_hosts = 5;

/// The hosts' keys, and then the owner's.
inline const std::vector<agent::SecretKey>& fuzzed_keys() {
    static const std::vector<agent::SecretKey> keys = [] {
        std::vector<agent::SecretKey> all;
        for (uint8_t index = 0; index <= fuzzed_hosts; ++index) all.emplace_back(agent::Digest{index});
        return all;
    }();
    return keys;
}

inline const agent::SecretKey& fuzzed_owner() { return fuzzed_keys().back(); }

/// The hosts are "a" to "e", and the first three have the label "web".
inline agent::Roster fuzzed_roster() {
    agent::Roster roster;
    for (agent::HostIndex host = 0; host < fuzzed_hosts; ++host)
        roster.add({static_cast<char>('a' + host)}, fuzzed_keys()[host].public_key(), {host < 3 ? "web" : "db"});
    return roster;
}

}  // namespace weir::fuzz
