// A word for the verifier's templates, which builds a formula where an integer would compute.
#pragma once

#include <cstdint>
#include <limits>

#include "tools/prove/proof.hpp"

namespace weir::prove {

/// What a proof takes as given. Each level is proven on those before it, and includes them.
enum class Given {
    nothing,
    tightening,  ///< What `tightened` keeps, and the laws of products and quotients in laws.hpp.
    lemmas,      ///< The contracts in contracts.hpp.
};

/// The result of '*', '/' or '%', of which only the laws are known.
z3::expr by_laws(char operation, const z3::expr& left, const z3::expr& right);

template <unsigned width, Given given>
struct Term {
    Term(uint64_t value) : term(solver_context().bv_val(value, width)) {}
    explicit Term(const z3::expr& word) : term(is_on_constants(word) ? word.simplify() : word) {}

    friend Term operator~(const Term& a) { return Term(~a.term); }
    friend Term operator-(const Term& a) { return Term(0) - a; }
    friend Term operator+(const Term& a, const Term& b) { return Term(a.term + b.term); }
    friend Term operator-(const Term& a, const Term& b) { return Term(a.term - b.term); }
    friend Term operator&(const Term& a, const Term& b) { return Term(a.term & b.term); }
    friend Term operator|(const Term& a, const Term& b) { return Term(a.term | b.term); }
    friend Term operator^(const Term& a, const Term& b) { return Term(a.term ^ b.term); }
    friend Term operator<<(const Term& a, const Term& b) { return Term(shl(a.term, b.as_count())); }
    friend Term operator>>(const Term& a, const Term& b) { return Term(lshr(a.term, b.as_count())); }
    friend Term operator*(const Term& a, const Term& b) { return hard('*', a.term * b.term); }
    friend Term operator/(const Term& a, const Term& b) { return hard('/', udiv(a.term, b.as_divisor())); }
    friend Term operator%(const Term& a, const Term& b) { return hard('%', urem(a.term, b.as_divisor())); }

    friend Truth operator==(const Term& a, const Term& b) { return Truth(a.term == b.term); }
    friend Truth operator!=(const Term& a, const Term& b) { return !(a == b); }
    friend Truth operator<=(const Term& a, const Term& b) { return Truth(ule(a.term, b.term)); }
    friend Truth operator>=(const Term& a, const Term& b) { return b <= a; }
    friend Truth operator<(const Term& a, const Term& b) { return !(b <= a); }
    friend Truth operator>(const Term& a, const Term& b) { return !(a <= b); }

    friend Term choose(const Truth& condition, const Term& yes, const Term& no) {
        return Term(ite(condition.formula, yes.term, no.term));
    }

    friend Term swap_bytes(const Term& word) {
        z3::expr_vector bytes(solver_context());
        for (unsigned bit = 0; bit < width; bit += 8) bytes.push_back(word.term.extract(bit + 7, bit));
        return Term(concat(bytes));
    }

    z3::expr as_count() const {
        require(*this < width);
        return term;
    }
    z3::expr as_divisor() const {
        require(*this != 0);
        return term;
    }

    z3::expr term;

private:
    static bool is_on_constants(const z3::expr& word) {
        for (unsigned index = 0; index < word.num_args(); ++index)
            if (!word.arg(index).is_numeral()) return false;
        return word.num_args() > 0;
    }

    /// A narrow product or quotient is the wide one, cut.
    static Term hard(char operation, const z3::expr& exact) {
        if (given == Given::nothing) return Term(exact);
        const auto wide = [&](unsigned index) { return zext(exact.arg(index), 64 - width); };
        return Term(by_laws(operation, wide(0), wide(1)).extract(width - 1, 0));
    }
};

/// A term read as a signed integer, with the operators that vm/isa/semantics.hpp uses on those.
template <class Word>
struct Signed {
    Truth is_negative() const { return Truth(word.term < 0); }
    Word magnitude() const { return choose(is_negative(), -word, word); }
    const Word& as_divisor_of(const Signed& a) const {
        require(word != ~Word(0) || a.word != ~(~Word(0) >> 1));
        return word;
    }

    // C++ rounds a quotient towards zero.
    friend Word operator/(const Signed& a, const Signed& b) {
        const Word quotient = a.magnitude() / b.magnitude();
        return choose(Signed{a.word ^ b.as_divisor_of(a)}.is_negative(), -quotient, quotient);
    }
    friend Word operator%(const Signed& a, const Signed& b) {
        const Word rest = a.magnitude() % Signed{b.as_divisor_of(a)}.magnitude();
        return choose(a.is_negative(), -rest, rest);
    }
    friend Word operator>>(const Signed& a, const Word& count) { return Word(ashr(a.word.term, count.as_count())); }

    friend Truth operator<=(const Signed& a, const Signed& b) { return Truth(a.word.term <= b.word.term); }
    friend Truth operator>=(const Signed& a, const Signed& b) { return b <= a; }
    friend Truth operator<(const Signed& a, const Signed& b) { return !(b <= a); }
    friend Truth operator>(const Signed& a, const Signed& b) { return !(a <= b); }

    Word word;
};

template <unsigned width, Given given>
Signed<Term<width, given>> as_signed(const Term<width, given>& word) {
    return {word};
}

template <unsigned width, Given given>
Term<width / 2, given> low_half(const Term<width, given>& word) {
    return Term<width / 2, given>(word.term.extract(width / 2 - 1, 0));
}

/// The words of the three levels, and one that is small enough for a solver to multiply and divide.
using Plain = Term<64, Given::nothing>;
using Tight = Term<64, Given::tightening>;
using Modular = Term<64, Given::lemmas>;
using Small = Term<8, Given::nothing>;

}  // namespace weir::prove

template <unsigned width, weir::prove::Given given>
struct std::numeric_limits<weir::prove::Term<width, given>> {  // NOLINT(bugprone-std-namespace-modification)
    static constexpr int digits = width;
};
