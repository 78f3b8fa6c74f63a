#include "tools/prove/laws.hpp"

namespace weir::prove {
namespace {

void assume_laws(char operation, const Equation<Plain>& a, const Equation<Plain>& b) {
    assume(implies(a.left == b.left && a.right == b.right, a.result == b.result));
    assume(law_of_order(operation, a, b));
    if (operation == '*') assume(law_of_multiples(a, b));
}

}  // namespace

z3::expr by_laws(char operation, const z3::expr& left, const z3::expr& right) {
    const Equation<Plain> ours{Plain(left), Plain(right), Plain(unknown(64))};
    notes().applications.push_back({operation, left, right, ours.result.term});
    for (const Notes::Application& other : notes().applications) {
        const Equation<Plain> theirs{Plain(other.left), Plain(other.right), Plain(other.result)};
        if (other.operation != operation) continue;
        assume_laws(operation, ours, theirs);
        assume_laws(operation, theirs, ours);
    }
    return ours.result.term;
}

}  // namespace weir::prove
