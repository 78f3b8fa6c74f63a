// What an operator lets one agent do. docs/policy.md describes each rule.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "vm/program/hook.hpp"

namespace weir {

struct Policy {
    using Names = std::set<std::string, std::less<>>;

    /// Parts of each packet, and maps that the host fills.
    struct Data {
        PacketParts parts = 0;
        Names maps;

        bool operator==(const Data&) const = default;
    };

    uint8_t hooks = 0;  ///< `HookBit`s.
    Actions actions = 0;
    std::optional<Names> helpers;    ///< Without "bpf_". If it is not stated, see `allows`.
    std::optional<Names> map_kinds;  ///< The same.

    Data secret{payload_part};
    Data untrusted;
    std::map<std::string, Names, std::less<>> released;  ///< Maps that may hold secrets, and who may see each.
    Names held;  ///< Maps that may hold secrets, which the operator must approve.

    uint64_t max_instructions = 10'000;  ///< For one packet, at worst.
    uint64_t max_memory = 32 << 20;
    uint64_t allowance = UINT64_MAX;  ///< Instructions, over all packets.
    bool fails_closed = false;        ///< Once that is spent, a program that may drop packets drops them all.
    bool hardened = true;             ///< Against speculation, by the kernel.

    bool allows(const struct Helper& helper) const;
    bool allows(const struct MapKind& kind) const;
    bool operator==(const Policy&) const = default;
};

}  // namespace weir
