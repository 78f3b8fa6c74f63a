#include "tools/prove/integers.hpp"

#include <cstdint>
#include <map>

namespace weir::prove {
namespace {

class Translator {
public:
    explicit Translator(z3::context& context) : context_(context), bounds_(context) {}

    z3::expr operator()(const z3::expr& term) {
        if (const auto found = done_.find(term.id()); found != done_.end()) return found->second;
        return done_.emplace(term.id(), term.is_bool() ? condition(term) : word(term)).first->second;
    }
    z3::expr bounds() const { return mk_and(bounds_); }

private:
    z3::expr condition(const z3::expr& term) {
        const auto arg = [&](unsigned index) { return (*this)(term.arg(index)); };
        switch (term.decl().decl_kind()) {
        case Z3_OP_TRUE:
        case Z3_OP_FALSE: return term;
        case Z3_OP_NOT: return !arg(0);
        case Z3_OP_AND: return arg(0) && arg(1);
        case Z3_OP_OR: return arg(0) || arg(1);
        case Z3_OP_IMPLIES: return implies(arg(0), arg(1));
        case Z3_OP_EQ: return arg(0) == arg(1);
        case Z3_OP_ULEQ:
            // The solver of polynomials thinks in reals, and has to be told that nothing lies between.
            bounds_.push_back(arg(0) <= arg(1) || arg(0) >= arg(1) + 1);
            return arg(0) <= arg(1);
        default: return fresh(context_.bool_sort());
        }
    }

    z3::expr word(const z3::expr& term) {
        const auto arg = [&](unsigned index) { return (*this)(term.arg(index)); };
        const uint64_t sign = uint64_t{1} << (term.get_sort().bv_size() - 1);
        const z3::expr half = context_.int_val(sign), modulus = (2 * half).simplify();
        const auto carried = [&](const z3::expr& sum) { return ite(sum >= modulus, sum - modulus, sum); };
        switch (term.decl().decl_kind()) {
        case Z3_OP_BNUM: return context_.int_val(term.get_numeral_uint64());
        case Z3_OP_ITE: return ite(arg(0), arg(1), arg(2));
        case Z3_OP_BADD: return carried(arg(0) + arg(1));
        case Z3_OP_BSUB: return carried(arg(0) + modulus - arg(1));
        case Z3_OP_BMUL: return ite(arg(0) * arg(1) < modulus, arg(0) * arg(1), some_word(modulus));
        case Z3_OP_BUDIV: return ite(arg(1) == 0, modulus - 1, quotient(arg(0), arg(1)));
        case Z3_OP_BUREM: return arg(0) - quotient(arg(0), arg(1)) * arg(1);
        case Z3_OP_BXOR:
            if (term.arg(1).is_numeral() && term.arg(1).get_numeral_uint64() == sign) return carried(arg(0) + half);
            [[fallthrough]];
        default: return some_word(modulus);
        }
    }

    z3::expr some_word(const z3::expr& modulus) {
        z3::expr some = fresh(context_.int_sort());
        bounds_.push_back(0 <= some && some < modulus);
        return some;
    }

    /// Of no meaning if `divisor` is 0.
    z3::expr quotient(const z3::expr& dividend, const z3::expr& divisor) {
        z3::expr q = fresh(context_.int_sort());
        bounds_.push_back(divisor == 0 ||
                          (divisor >= 1 && q >= 0 && q * divisor <= dividend && dividend + 1 <= (q + 1) * divisor));
        return q;
    }

    z3::expr fresh(const z3::sort& sort) { return {context_, Z3_mk_fresh_const(context_, "part", sort)}; }

    z3::context& context_;
    z3::expr_vector bounds_;
    std::map<unsigned, z3::expr> done_;
};

}  // namespace

z3::expr as_integers(const z3::expr& formula) {
    Translator translate(formula.ctx());
    const z3::expr translated = translate(formula);
    return translated && translate.bounds();
}

}  // namespace weir::prove
