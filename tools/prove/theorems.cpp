#include <fmt/core.h>

#include <array>

#include "tools/prove/claims.hpp"
#include "tools/prove/contracts.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/verify/value.hpp"

namespace weir::prove {
namespace {

/// The verifier reads constants and bounds straight from a set's parts.
void reading() {
    const auto x = any_sample<Plain>("x");
    const Range<Plain> ends = x.set.biased.flipped();
    show(implies(x.set.is_constant(), x.value == x.set.range.low));
    show(as_signed(ends.low) <= as_signed(x.value) && as_signed(x.value) <= as_signed(ends.high));
    show((x.value & ~x.set.bits.possible()) == 0);
}

void making() {
    const Plain x(input("x", 64));
    show(BasicNumber<Plain>{}.contains(x) && BasicNumber<Plain>::exactly(x).contains(x));
    for (const auto& size : opcodes::sizes) {
        const auto [bits, range, biased] = any_number(size.meaning);
        const BasicNumber<Plain> set{{bits.ones, bits.unknown}, {range.low, range.high}, {biased.low, biased.high}};
        show(set.contains(x & low_bits<Plain>(8 * size.meaning)));
    }
}

/// What `first_with` promises, in three parts, given a member that is not below `low`.
std::array<Truth, 3> first_is_found(const Sample<Plain>& x, const Plain& low) {
    const Plain first = comparison::first_with(x.set.bits, low);
    return {(first & ~x.set.bits.unknown) == x.set.bits.ones, implies(low <= x.value, low <= first),
            implies(low <= x.value, first <= x.value)};
}

void finding_the_first() {
    for (const Truth& part : first_is_found(any_sample<Plain>("x"), Plain(input("low", 64)))) show(part);
}

void finding_a_member() {
    const auto x = any_sample<Plain>("x");
    for (const Plain& low : {x.set.range.low, x.set.biased.flipped().low})
        for (const Truth& part : first_is_found(x, low)) assume(part);
    show(comparison::has_member(x.set), Theory::integers);
}

void joining() {
    const auto x = any_sample<Plain>("x");
    const auto other = any_set<Plain>("other");
    show_member(join(x.set, other), x.value);
    show_member(join(other, x.set), x.value);
}

void widening() {
    const auto x = any_sample<Tight>("x");
    awaited(x.value);
    awaited(x.value);
    show(widened(any_set<Tight>("old"), x.set).contains(x.value));
}

void sign_extension() {
    const auto x = any_sample<Modular>("x");
    for (const auto& row : {std::pair{8U, AluOp::movsx8}, {16, AluOp::movsx16}, {32, AluOp::movsx32}})
        show(arithmetic::extend_sign(x.set, row.first).contains(weir::alu(row.second, x.value, x.value)));
}

void instruction(AluOp op, Width width) {
    const auto x = any_sample<Modular>("x"), y = any_sample<Modular>("y");
    const Modular result = subject(alu(op, width, x.value, y.value));
    show(arithmetic::compute(op, width, x.set, y.set).contains(result));
}

void reordering(const ByteSwap& swap) {
    const auto x = any_sample<Tight>("x");
    const Tight result = subject(byte_swap(swap, x.value));
    show(arithmetic::reorder(swap, x.set).contains(result));
}

/// Since a set with a member is not empty, an outcome that can happen is never thought dead.
void branch(Condition condition, Width width) {
    const auto x = any_sample<Modular>("x"), y = any_sample<Modular>("y");
    const bool taken = static_cast<bool>(holds(condition, width, x.value, y.value));
    const auto learnt = comparison::refine<Modular>(condition, width, taken, {x.set, y.set});
    show(learnt.left.contains(x.value));
    show(learnt.right.contains(y.value));
}

void tying(Width width) {
    const auto x = any_sample<Modular>("x"), y = any_sample<Modular>("y");
    const Modular which(input("operation", 64));
    for (const auto& row : opcodes::alu) {
        if (which != static_cast<uint64_t>(row.meaning)) continue;
        if (const auto lineage = arithmetic::lineage(row.meaning, width, x.set, y.set))
            show(alu(row.meaning, width, x.value, y.value) ==
                 ((lineage->from_src ? y : x).value << lineage->shift) + lineage->step);
        return;
    }
}

void descent() {
    const auto x = any_sample<Modular>("x"), base = any_sample<Modular>("base");
    const Modular count(input("shift", 64)), step(input("step", 64));
    assume(count < 64 && x.value == weir::alu(AluOp::lsh, base.value, count) + step);
    show(arithmetic::descended(x.set, base.set, count, step).contains(x.value));
}

}  // namespace

Claims theorems() {
    Claims claims{{"reading a set", reading},
                  {"making a set", making},
                  {"join", joining},
                  {"widened", widening},
                  {"extend_sign", sign_extension},
                  {"descended", descent},
                  {"member: first_with", finding_the_first},
                  {"member: has_member", finding_a_member}};
    for (const Width width : {Width::w64, Width::w32}) {
        const auto named = [&](std::string_view name) { return fmt::format("{}, {}-bit", name, bits_in(width)); };
        for (const auto& row : opcodes::alu)
            claims.push_back({named(row.name), [=] { instruction(row.meaning, width); }});
        for (const auto& row : opcodes::conditions) {
            // The quick run refines half words once for each relation, and leaves out its swapped and negated forms.
            const Comparison form = comparison_of(row.meaning);
            const bool is_slow = width == Width::w32 && (form.swapped || form.negated);
            claims.push_back({named(row.name), [=] { branch(row.meaning, width); }, 64, is_slow});
        }
        claims.push_back({named("lineage"), [=] { tying(width); }});
    }
    for (const auto& row : opcodes::swaps)
        for (const uint8_t size : {2, 4, 8})
            claims.push_back({fmt::format("{}{}", row.name, 8 * size), [=] { reordering({row.meaning, size, r0}); }});
    return claims;
}

}  // namespace weir::prove
