// What a sandbox adds to a program: a `GuardFinder` decides it, and guard_writer.cpp turns it into code.
#pragma once

#include <map>
#include <set>

#include "vm/rewrite/editor.hpp"
#include "vm/rewrite/ledger.hpp"

namespace weir {

/// What a pointer points into.
struct Region {
    Type type;
    uint32_t subject;  ///< As a `Value` has it, but for a stack it is the function.
    uint32_t identity;

    bool is_packet() const { return type == Type::packet || type == Type::packet_meta; }
    bool operator==(const Region&) const = default;
};

/// The tests of one register before one instruction, in the order that they run.
struct Guard {
    struct Interval {
        int64_t low;
        int64_t high;
        bool operator==(const Interval&) const = default;
    };

    struct Reach {
        Region region;
        Extent bytes;  ///< From the pointer. In a packet, they must come before its end.
        /// If set, the pointer is made anew from its region's start, once `bytes` are found to lie within these.
        std::optional<Extent> bounds{};
        uint8_t alignment = 1;
        bool operator==(const Reach&) const = default;
    };

    bool not_null = false;
    std::optional<Interval> within;  ///< For an index or a size.
    std::optional<Reach> reach;
    Pc blamed = 0;  ///< The access that a failure of `within` or `reach` is counted against.

    // The rest stop no run. They put the instruction in a form that the verifiers accept.
    bool stays_null = false;  ///< A pointer that is moved before it is tested.
    bool is_clamped = false;  ///< An addend, to `max_addend` either way.
    int32_t bias = 0;         ///< Linux refuses a negative index, so this is added to it and taken from the sum.
    bool is_shifted = false;  ///< Nor may a pointer lie before its region, so it takes over the access's own offset.

    bool operator==(const Guard&) const = default;
};

/// Beyond any region, and so far below Linux's limit of 2^29 that a few can be added up.
constexpr int32_t max_addend = 1 << 27;

struct Guards {
    std::map<Pc, std::map<Reg, Guard>> at;
    /// Calls whose record is tested for null at once, each with a use to blame. Linux 6.1 takes a second test of a
    /// record for a leak.
    std::map<Pc, Pc> tested_calls;
    std::set<Pc> impassable;           ///< Where a guard fails on every path.
    std::map<size_t, SlotSet> zeroed;  ///< By function: the stack that may be read before it is written.
    std::map<BlockId, uint64_t> fuel;  ///< By a loop's head: how often control may come back to it.

    bool operator==(const Guards&) const = default;
};

/// Finds the guards, and the facts and the survey of the program as it will run with them. Throws a `Refusal`.
Guards find_guards(const Program& program, const Code& code, const FlowGraph& graph, uint64_t analysis_budget,
                   Facts& facts, Survey& survey);

Program write_guards(const Original& original, const Guards& guards, Ledger& ledger);

}  // namespace weir
