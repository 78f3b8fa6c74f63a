// What the verifier proved, in the form that the code generators use.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "vm/verify/value.hpp"

namespace weir {

/// Holds every time that its instruction runs.
struct Fact {
    /// What a load or a store touches, or which helper a call names.
    struct Place {
        Type type = Type::unset;
        std::optional<int32_t> offset;  ///< If it never varies. In a stack, it is from the running function's r10.
        bool operator==(const Place&) const = default;
    };

    bool reached = false;
    bool jumps = false;          ///< A branch may be taken.
    bool falls_through = false;  ///< A branch may be left untaken.
    Place place;
    /// For a call of a helper, its map argument, if that is always the same map and not a member of a map of maps.
    std::optional<uint32_t> map;
    /// No number that it reads from a register or an immediate is larger. All ones, if it reads a pointer.
    uint64_t largest_operand = 0;
    /// The packet has at least this many bytes.
    uint32_t packet_bytes = std::numeric_limits<uint32_t>::max();
    /// For a call of a helper: its keys, values and other buffers have at most this many bytes together.
    uint32_t buffer_bytes = 0;
};

struct Facts {
    std::vector<Fact> at;               ///< Indexed by `Pc`.
    std::vector<uint16_t> frame_sizes;  ///< The bytes of stack that each function uses.
    uint32_t stack_bytes = 0;           ///< For the deepest chain of calls.
    uint64_t max_instructions = 0;      ///< That one packet can cost, up to any tail call.
    uint64_t map_bytes = 0;             ///< For the maps that it names, when they are full.
    bool tail_calls = false;
    bool changes_packet = false;  ///< It may write to the packet or its context, or call a helper that does.
};

/// A tail call may go to any of `targets`, again and again up to the limit.
uint64_t cost_with_tail_calls(const Facts& first, std::span<const Facts* const> targets);

}  // namespace weir
