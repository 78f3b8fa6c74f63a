#include "user/filter/logic/logic.hpp"

#include <algorithm>
#include <bit>

#include "vm/isa/semantics.hpp"

namespace weir::filter {
namespace {

bool is_shift(AluOp op) { return op == AluOp::lsh || op == AluOp::rsh; }

uint32_t largest_result(AluOp op, const Term& a, const Term& b) {
    const auto capped = [](uint64_t number) { return static_cast<uint32_t>(std::min<uint64_t>(number, UINT32_MAX)); };
    switch (op) {
    case AluOp::add: return capped(uint64_t{a.largest} + b.largest);
    case AluOp::mul: return capped(uint64_t{a.largest} * b.largest);
    case AluOp::lsh: return capped(uint64_t{a.largest} << std::min(b.largest, 32U));
    case AluOp::rsh: return b.kind == Term::Kind::constant ? a.largest >> b.number : a.largest;
    case AluOp::bit_and: return std::min(a.largest, b.largest);
    case AluOp::div:
    case AluOp::mod: return a.largest;
    default: return UINT32_MAX;
    }
}

}  // namespace

Logic::Logic() {
    formulas_.add({Formula::Kind::never});
    formulas_.add({Formula::Kind::always});
    formulas_.add({.kind = Formula::Kind::abandon, .may_abandon = true});
}

std::optional<uint32_t> Logic::constant_in(TermId id) const {
    return (*this)[id].kind == Term::Kind::constant ? std::optional((*this)[id].number) : std::nullopt;
}

TermId Logic::constant(uint32_t number) {
    return terms_.add({.kind = Term::Kind::constant, .number = number, .largest = number});
}

TermId Logic::variable(uint32_t layer, Variable which) {
    return terms_.add(
        {.kind = Term::Kind::variable, .number = static_cast<uint32_t>(which), .layer = static_cast<uint8_t>(layer)});
}

TermId Logic::datum(Datum which) { return terms_.add({Term::Kind::datum, static_cast<uint32_t>(which)}); }
TermId Logic::tag(uint32_t position) { return terms_.add({Term::Kind::tag, position}); }

TermId Logic::load(TermId base, uint32_t offset, uint8_t size, Term::Kind kind) {
    return terms_.add({.kind = kind, .number = offset, .a = base, .size = size, .largest = ~0U >> (32 - 8 * size)});
}

TermId Logic::compute(AluOp op, TermId a, TermId b) {
    const std::optional<uint32_t> left = constant_in(a), right = constant_in(b);
    if (is_shift(op) && right > 31U) return constant(0);
    if (left && right) return constant(alu(op, *left, *right));
    if (right == 0U && (op == AluOp::add || op == AluOp::sub)) return a;
    if (right == UINT32_MAX && op == AluOp::bit_and) return a;
    return terms_.add({.kind = Term::Kind::operation,
                       .a = a,
                       .b = b,
                       .op = op,
                       .largest = largest_result(op, (*this)[a], (*this)[b])});
}

FormulaId Logic::compare(Condition condition, TermId a, TermId b) {
    const std::optional<uint32_t> left = constant_in(a), right = constant_in(b);
    if (left && right) return holds(condition, *left, *right) ? always : never;
    switch (condition) {
    case Condition::ne: return negate(compare(Condition::eq, a, b));
    case Condition::le: return negate(compare(Condition::gt, a, b));
    case Condition::lt: return negate(compare(Condition::ge, a, b));
    case Condition::ge:
        if (right) return *right == 0 ? always : compare(Condition::gt, a, *right - 1);
        return negate(compare(Condition::gt, b, a));
    default: break;
    }
    // A constant goes on the right, where tests of the same term can be related.
    if (left && condition == Condition::eq) return compare(condition, b, a);
    if (left && condition == Condition::gt) return compare(Condition::lt, b, a);
    return formulas_.add({.kind = Formula::Kind::comparison, .a = a, .b = b, .condition = condition});
}

FormulaId Logic::member(uint32_t set, TermId key) {
    return formulas_.add({.kind = Formula::Kind::member, .a = key, .number = set});
}

FormulaId Logic::routine(uint32_t number) { return formulas_.add({.kind = Formula::Kind::routine, .number = number}); }

FormulaId Logic::negate(FormulaId formula) {
    if (formula == never || formula == always) return formula == never ? always : never;
    const Formula inner = (*this)[formula];
    if (inner.kind == Formula::Kind::negation) return inner.left;
    return formulas_.add({.kind = Formula::Kind::negation, .left = formula, .may_abandon = inner.may_abandon});
}

FormulaId Logic::all(std::initializer_list<FormulaId> formulas) { return join(Formula::Kind::both, formulas); }
FormulaId Logic::any(std::initializer_list<FormulaId> formulas) { return join(Formula::Kind::either, formulas); }

FormulaId Logic::join(Formula::Kind kind, std::initializer_list<FormulaId> formulas) {
    const FormulaId neutral = kind == Formula::Kind::both ? always : never, decisive = negate(neutral);
    FormulaId whole = neutral;
    for (const FormulaId next : formulas) {
        const bool may_abandon = (*this)[whole].may_abandon;
        if (whole == neutral || (next == decisive && !may_abandon))
            whole = next;
        else if (whole != decisive && next != neutral && next != whole)
            whole = formulas_.add(
                {.kind = kind, .left = whole, .right = next, .may_abandon = may_abandon || (*this)[next].may_abandon});
    }
    return whole;
}

}  // namespace weir::filter
