// The compiled form of a manifest's assertions, and what hosts say of them. assertions.hpp has what is done with both.
#pragma once

#include "user/agent/state.hpp"

namespace weir::agent {

/// What a formula can know of a visit, besides its maps.
struct Circumstances {
    uint64_t packets = 0;  ///< As in `Findings`, and so are the next two.
    uint64_t skipped = 0;
    uint64_t allowance = 0;
    uint64_t bytes = 0;         ///< Of those packets, on the wire. It is unknown in the kernel.
    uint64_t milliseconds = 0;  ///< Since the stay began.
    uint64_t spent = 0;
    uint64_t currency = 0;     ///< What the agent came with.
    uint64_t stay = 0;         ///< In milliseconds: the longest that the host will let it stay.
    uint64_t luggage = 0;      ///< The bytes that the host will let it take away.
    uint64_t live = 0;         ///< 1 in the kernel, where packets run at once and the clock moves within a run.
    uint64_t interrupted = 0;  ///< 1 if a guard has stopped a run, or the visit was resumed from a checkpoint.
    uint64_t runts = 0;        ///< Packets of a capture that were too short to reach any program.
    WEIR_FIELDS(packets, skipped, allowance, bytes, milliseconds, spent, currency, stay, luggage, live, interrupted,
                runts)
};

/// In the order of their fields.
constexpr std::array<std::string_view, 12> circumstance_names = {"packets", "skipped", "allowance",   "bytes",
                                                                 "time",    "spent",   "currency",    "stay",
                                                                 "luggage", "live",    "interrupted", "runts"};

constexpr size_t max_assertions = 64;
constexpr size_t max_formula_text = 1024;
constexpr size_t max_formula_depth = 32;
/// For all of an agent's assertions together.
constexpr size_t max_assertion_steps = 1024;
constexpr size_t steps_for_a_measure = 8;

/// Arithmetic over measures of maps. It has no jump, so its work is its length times the entries.
struct Formula {
    /// For a stack machine.
    struct Step {
        enum class Op : uint8_t {
            constant,
            circumstance,  ///< By its place in `Circumstances`.
            measure,
            key,  ///< This and the next two are for a measure's term, and index its `parts`.
            value,
            old_value,  ///< What that key had on arrival, or 0.
            add,
            subtract,
            multiply,
            divide,
            remainder,
            bits,
            equal,
            unequal,
            less,
            at_most,
            greater,
            at_least,
            both,
            either,
            unless,  ///< As `either`, but the owner is told if only the second was true.
            last = unless
        };
        Op op = Op::constant;
        uint64_t operand = 0;
        WEIR_FIELDS(op, operand)
    };
    using Steps = std::vector<Step>;

    /// One number from all of a map's entries.
    struct Measure {
        enum class Kind : uint8_t { sum, min, max, count, all, checksum, last = checksum };

        std::string text;
        Kind kind = Kind::sum;
        uint32_t map = 0;
        bool on_arrival = false;
        /// An array has this many, although its image leaves out those that are zeros. It is 0 for other maps.
        uint32_t array_size = 0;
        std::vector<Field> parts;
        Steps term;  ///< For each entry. A checksum has none.
        WEIR_FIELDS(text, kind, map, on_arrival, array_size, parts, term)
    };

    std::string text;
    std::vector<Measure> measures;
    Steps steps;
    WEIR_FIELDS(text, measures, steps)
};

size_t length_of(const Formula& formula);

constexpr bool takes_two(Formula::Step::Op op) { return op >= Formula::Step::Op::add; }

struct Assertion {
    enum class Kind : uint8_t { assertion, precondition, postcondition, invariant, profile, probe, last = probe };

    Kind kind = Kind::assertion;
    uint32_t line = 0;  ///< In the manifest.
    Formula formula;
    WEIR_FIELDS(kind, line, formula)
};

/// Requires that it reads only within these maps, and keeps to the limits on work. Nothing else may be evaluated.
void check_formula(const Formula& formula, const std::vector<MapTerms>& maps, const wire::Reader& reader);
void check_assertions(const std::vector<Assertion>& all, const std::vector<MapTerms>& maps, const wire::Reader& reader);

enum class Moment : uint8_t { arrival, checkpoint, departure, last = departure };

/// A `Field::Number`, as it travels.
struct Reading {
    uint64_t low = 0, high = 0;
    WEIR_FIELDS(low, high)

    bool operator==(const Reading&) const = default;
};

/// What a host saw when an assertion first failed, or else when it last checked.
struct Snapshot {
    Moment moment = Moment::arrival;
    uint64_t checks = 0;  ///< 0 if it was never due, or reads a map that is withheld.
    uint64_t failures = 0;
    Circumstances circumstances;
    std::vector<Reading> measures;
    Blob culprit;  ///< The key and value of the first entry that an `all` did not hold for.
    WEIR_FIELDS(moment, checks, failures, circumstances, measures, culprit)
};

/// Its silence counts too, so there is a snapshot for each of the charter's assertions.
struct Testimony {
    Digest code{};  ///< Of the cargo that ran.
    std::vector<Snapshot> snapshots;
    WEIR_FIELDS(code, snapshots)
};

}  // namespace weir::agent
