// An agent's programs, linked by the owner so that no host reads ELF.
#pragma once

#include "user/agent/charter.hpp"
#include "user/object/program_file.hpp"

namespace weir::agent {

/// When the host runs a program.
struct Duty {
    enum class Kind : uint8_t {
        packets,    ///< At the hook. There is one such, and it is first.
        tail_call,  ///< When that one calls it.
        arrival,
        sifting,  ///< Once for each entry of `map`, to say whether it is kept.
        departure,
        last = departure
    };

    Kind kind = Kind::packets;
    uint32_t map = 0;
    WEIR_FIELDS(kind, map)

    bool takes_packets() const { return kind <= Kind::tail_call; }
    /// In one visit, for a program that takes no packets.
    uint32_t most_runs(const Maps& maps) const { return kind == Kind::sifting ? maps[map].max_entries : 1; }
};

struct Cargo {
    ProgramFile file;          ///< Its object has only the programs that can run.
    std::vector<Duty> duties;  ///< One for each of those.
    Blob proofs;               ///< A `ProofBook`, for admission under the permits that are asked.
    State contents;  ///< What maps hold when they start afresh. A carried map that the state has starts from that.

    const Maps& maps() const { return *file.object.maps; }
    /// Whether it has a program that can choose where it goes.
    bool can_steer() const;
};

/// Whether it holds entries that programs can change, which is what travels and is checkpointed.
bool holds_entries(const MapSpec& map);
/// Why the map cannot have that role, or null if it can.
const char* why_not(MapTerms::Role role, const MapSpec& map);

Blob encode_cargo(const Cargo& cargo);

/// For hosts. It leaves the types and source lines unread, and each instruction is its own origin. Throws an `Error` if
/// the cargo is malformed, or its maps are not those of the charter.
Cargo read_code(Bytes cargo, const Charter& charter);
/// The same with the types and source lines, for people.
Cargo read_cargo(Bytes cargo, const Charter& charter);

}  // namespace weir::agent
