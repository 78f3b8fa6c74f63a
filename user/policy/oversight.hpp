// What has to be kept up for as long as programs run under a policy or in the sandbox, and what their ledger tells.
#pragma once

#include "user/policy/secrecy.hpp"
#include "vm/rewrite/ledger.hpp"

namespace weir {

/// A source line with guards, or an instruction where there is no source.
struct GuardedLine {
    std::string program;
    uint32_t instruction = 0;
    std::string file;
    uint32_t line = 0;
    std::string text;
};

/// A ledger at one moment.
struct Accounts {
    struct Stops {
        GuardedLine place;
        uint64_t packets;
    };

    std::optional<Account> bill;  ///< Only under a policy are programs charged.
    std::vector<Stops> stops;     ///< Of the lines that have had any, commonest first.
};

/// As it starts, it is that of programs that were only verified.
struct Oversight {
    std::optional<Policy> policy;
    std::vector<Labels> map_labels;  ///< Under a policy: what can have shaped each map.
    Secrecy secrecy;
    bool handles_secrets = false;

    std::optional<MapIndex> ledger;  ///< If the programs were rewritten. Their own maps all come before it.
    std::vector<GuardedLine> guarded_lines;

    bool is_hardened() const { return policy && policy->hardened; }
    /// Whether guards look for the parts of each packet, by its headers.
    bool guards_packets() const { return policy && (policy->secret.parts | policy->untrusted.parts) != 0; }
    bool is_weirs(MapIndex map) const { return ledger && map >= *ledger; }

    /// From the value of the map at `ledger`.
    Accounts accounts_in(Bytes value) const;
    /// Whether `map` may start with what other programs, under `old`, have left in their `old_map`.
    bool may_inherit(MapIndex map, const Oversight& old, MapIndex old_map) const;
    /// Why that audience may not see the paths that packets take, or nothing if it may.
    std::optional<std::string> why_paths_are_withheld(const Audience& audience) const;
};

}  // namespace weir
