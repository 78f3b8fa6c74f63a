// What an expression means for one source: a formula over a packet's bytes, and over where its headers were found.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <vector>

#include "user/filter/logic/interned.hpp"
#include "vm/isa/instruction.hpp"
#include "vm/program/packet.hpp"

namespace weir::filter {

/// What the walk over a layer's headers finds, before any test runs.
enum class Variable : uint8_t {
    type,        ///< The EtherType after any tags, or `unknown`.
    network,     ///< The offset of what that names.
    tags,        ///< How many are in the packet's bytes, rather than its metadata.
    after_snap,  ///< On a link with SNAP, the offset of the first tag or else of the network header, or `nowhere`.
    protocol,    ///< IP's, after any extension headers, or `unknown`.
    transport,   ///< The offset of that protocol's header, or `nowhere`, as in a later fragment.
    extensions,  ///< The `extension_bit` of each header that was passed.
};

constexpr uint32_t unknown = 1 << 16;
/// Past the end of any packet, yet far from overflowing.
constexpr uint32_t nowhere = 2 * max_packet_size;

enum class Datum : uint8_t {
    captured,       ///< How many bytes `Term::Kind::load` can reach.
    wire_captured,  ///< The same for `wire_load`.
    length,
    tag_present,  ///< In the metadata.
    tag_control,
    packet_type,
    interface,
};

enum class TermId : uint32_t {};
enum class FormulaId : uint32_t {};

/// A 32-bit value. A formula uses a load only where it has made sure that the bytes are there.
struct Term {
    enum class Kind : uint8_t {
        constant,   ///< `number`.
        variable,   ///< The `Variable` `number`, of `layer`.
        datum,      ///< The `Datum` `number`.
        load,       ///< The `size` big-endian bytes at `a + number`.
        wire_load,  ///< The same, in the frame as a capture would hold it.
        tag,        ///< The control word of the tag at position `number` in a link header that is hidden.
        operation,  ///< `a op b`. A shift by 32 or more gives 0.
    };

    Kind kind;
    uint32_t number = 0;
    TermId a{}, b{};
    uint8_t size = 0;
    uint8_t layer = 0;
    AluOp op = AluOp::add;
    uint32_t largest = UINT32_MAX;

    bool operator==(const Term&) const = default;
    std::array<uint32_t, 7> words() const {
        return {uint32_t(kind), number, uint32_t(a), uint32_t(b), size, layer, uint32_t(op)};
    }
};

struct Formula {
    enum class Kind : uint8_t {
        never,
        always,
        abandon,  ///< Rejects the packet, whatever surrounds it.
        negation,
        both,
        either,
        // The rest are tests.
        comparison,  ///< `a condition b`, which is eq, gt or sgt.
        member,      ///< `a`, with the words after it if the keys are longer, is in the set `number`.
        routine,     ///< libpcap's routine `number` selects the packet.
    };

    Kind kind;
    FormulaId left{}, right{};
    TermId a{}, b{};
    Condition condition = Condition::eq;
    uint32_t number = 0;
    bool may_abandon = false;

    bool operator==(const Formula&) const = default;
    std::array<uint32_t, 7> words() const {
        return {uint32_t(kind), uint32_t(left), uint32_t(right), uint32_t(a), uint32_t(b), uint32_t(condition), number};
    }
};

/// Terms and formulas are simplified as they are made, and made only once, so equal ones have equal ids.
class Logic {
public:
    static constexpr FormulaId never{0}, always{1}, abandon{2};

    Logic();

    TermId constant(uint32_t number);
    TermId variable(uint32_t layer, Variable which);
    TermId datum(Datum which);
    TermId load(TermId base, uint32_t offset, uint8_t size, Term::Kind kind = Term::Kind::load);
    TermId tag(uint32_t position);
    TermId compute(AluOp op, TermId a, TermId b);
    TermId compute(AluOp op, TermId a, uint32_t b) { return compute(op, a, constant(b)); }

    FormulaId compare(Condition condition, TermId a, TermId b);
    FormulaId compare(Condition condition, TermId a, uint32_t b) { return compare(condition, a, constant(b)); }
    FormulaId equal(TermId a, uint32_t b) { return compare(Condition::eq, a, b); }
    FormulaId member(uint32_t set, TermId key);
    FormulaId routine(uint32_t number);
    FormulaId negate(FormulaId formula);
    /// Their operands are tried from the left, and only as far as is needed.
    FormulaId all(std::initializer_list<FormulaId> formulas);
    FormulaId any(std::initializer_list<FormulaId> formulas);

    const Term& operator[](TermId id) const { return terms_[id]; }
    const Formula& operator[](FormulaId id) const { return formulas_[id]; }
    std::optional<uint32_t> constant_in(TermId id) const;

private:
    FormulaId join(Formula::Kind kind, std::initializer_list<FormulaId> formulas);

    Interned<Term, TermId> terms_;
    Interned<Formula, FormulaId> formulas_;
};

}  // namespace weir::filter
