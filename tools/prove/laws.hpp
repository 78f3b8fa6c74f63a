// All that the 64-bit proofs know of products, quotients and remainders, which no solver can reason about bit by bit.
#pragma once

#include <string>

#include "tools/prove/term.hpp"
#include "vm/verify/number.hpp"

namespace weir::prove {

template <class Word>
struct Equation {
    Word left, right, result;
};

template <class Word>
Equation<Word> any_equation(char operation, const std::string& name) {
    const Word left(input(name + ".left", width_of<Word>)), right(input(name + ".right", width_of<Word>));
    if (operation == '*') return {left, right, left * right};
    assume(right != 0);
    return {left, right, operation == '/' ? left / right : left % right};
}

/// How the results of any two uses of `operation` are bounded. This is proven at full width, on integers.
template <class Word>
Truth law_of_order(char operation, const Equation<Word>& a, const Equation<Word>& b) {
    if (operation == '%') return implies(a.right != 0, a.result < a.right && a.result <= a.left);
    if (operation == '/')
        return implies(a.right != 0, a.result <= a.left) &&
               implies(a.left <= b.left && a.right >= b.right && b.right != 0, a.result <= b.result);
    const Word half = low_bits<Word>(width_of<Word> / 2);
    return implies(a.left <= b.left && b.left <= half && a.right <= b.right && b.right <= half, a.result <= b.result);
}

/// A product of multiples of two powers of two is a multiple of their product. This is checked only on small words.
template <class Word>
Truth law_of_multiples(const Equation<Word>& a, const Equation<Word>& b) {
    const auto is_multiple = [](const Word& n, const Word& power_of_two) {
        return ((n | power_of_two) & (power_of_two - 1)) == 0;  // 0 stands for 2 to the word's width.
    };
    return implies(is_multiple(a.left, b.left) && is_multiple(a.right, b.right), is_multiple(a.result, b.result));
}

}  // namespace weir::prove
