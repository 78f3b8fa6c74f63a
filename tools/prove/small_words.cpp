// Here the solver has real multipliers and dividers, and every function's real body. It covers every input.

#include <fmt/core.h>

#include "tools/prove/claims.hpp"
#include "tools/prove/contracts.hpp"
#include "tools/prove/laws.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::prove {
namespace {

void multiples() {
    const auto a = any_equation<Small>('*', "a"), b = any_equation<Small>('*', "b");
    show(law_of_multiples(a, b));
}

void small_instruction(AluOp op) {
    const auto x = any_sample<Small>("x"), y = any_sample<Small>("y");
    show(arithmetic::apply(op, width_of<Small>, x.set, y.set).contains(weir::alu(op, x.value, y.value)));
}

}  // namespace

Claims small_words() {
    Claims claims{{"law of multiples", multiples, width_of<Small>}};
    for (const AluOp op : {AluOp::mul, AluOp::div, AluOp::mod, AluOp::sdiv, AluOp::smod, AluOp::lsh, AluOp::arsh})
        claims.push_back({fmt::format("{}, from nothing", opcodes::row_of(opcodes::alu, op).name),
                          [=] { small_instruction(op); }, width_of<Small>});
    return claims;
}

}  // namespace weir::prove
