// Soundness of the transfer functions: whatever an instruction does to members of two sets is in the resulting set.
// tools/prove proves that of the templates. These tests run them as compiled, and check that they are precise too.

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/verify/comparison.hpp"

namespace weir::test {
namespace {

struct Sample {
    Number set;
    uint64_t member;
};

Sample sample(Random& random) {
    const uint64_t member = awkward_number(random);
    Number set = Number::exactly(member);
    for (unsigned others = random.below(4); others > 0; --others)
        set = join(set, Number::exactly(random.percent(50) ? awkward_number(random) : member + random.below(9) - 4));
    if (random.percent(20)) set.bits = {};
    if (random.percent(20)) set.range = {};
    if (random.percent(20)) set.biased = {};
    return {tightened(set), member};
}

void expect_member(const Number& set, uint64_t value, const Sample& a, const Sample& b) {
    if (!set.contains(value) || set.is_empty())
        fail_test(fmt::format("{:#x} is missing, for the operands {:#x} and {:#x}", value, a.member, b.member));
}

template <class Check>
void for_samples(Check check) {
    Random random(2);
    for (int i = 0; i < 40'000; ++i) {
        const Sample a = sample(random);
        const Sample b = sample(random);
        check(a, b, Width::w64);
        check(a, b, Width::w32);
    }
}

void operation_is_sound(const opcodes::Row<AluOp>& row) {
    for_samples([&](const Sample& a, const Sample& b, Width width) {
        expect_member(arithmetic::compute(row.meaning, width, a.set, b.set),
                      alu(row.meaning, width, a.member, b.member), a, b);
    });
}

void condition_is_sound(const opcodes::Row<Condition>& row) {
    for_samples([&](const Sample& a, const Sample& b, Width width) {
        const bool taken = holds(row.meaning, width, a.member, b.member);
        const auto learnt = comparison::refine<uint64_t>(row.meaning, width, taken, {a.set, b.set});
        expect_member(learnt.left, a.member, a, b);
        expect_member(learnt.right, b.member, a, b);

        const auto other = comparison::refine<uint64_t>(row.meaning, width, !taken,
                                                        {Number::exactly(a.member), Number::exactly(b.member)});
        expect(other.left.is_empty() || other.right.is_empty(), "a branch on constants to be decided");
    });
}

void results_are_tight() {
    const auto expect_range = [](const Number& n, int64_t low, int64_t high, Place place = Place::current()) {
        expect_equal(fmt::format("{} to {}", signed_low(n), signed_high(n)), fmt::format("{} to {}", low, high),
                     "the range", place);
    };
    const auto with = [](AluOp op, unsigned bits, const Number& n, uint64_t constant) {
        return arithmetic::apply(op, bits, n, Number::exactly(constant));
    };
    const Number header_length = with(AluOp::lsh, 32, with(AluOp::bit_and, 32, any_number(1), 0xf), 2);
    expect_range(header_length, 0, 60);
    expect_equal(header_length.bits.possible() % 4, 0U);
    const Number signed_byte = with(AluOp::sub, 64, any_number(1), 100);
    expect_range(signed_byte, -100, 155);
    expect_range(with(AluOp::arsh, 64, with(AluOp::lsh, 64, signed_byte, 32), 32), -100, 155);
    expect_range(with(AluOp::mod, 64, Number{}, 10), 0, 9);
    expect_range(comparison::assume<uint64_t>(Condition::lt, 64, true, {signed_byte, Number::exactly(20)}).left, 0, 19);
    expect_range(comparison::assume<uint64_t>(Condition::sgt, 32, false, {signed_byte, Number::exactly(7)}).left, -100,
                 7);
    expect_range(comparison::assume<uint64_t>(Condition::ne, 32, true, {any_number(1), Number::exactly(0)}).left, 1,
                 255);
    expect_range(widened(signed_between(3, 4), signed_between(3, 300)), 3, 0x7ff);
    expect_range(widened(signed_between(3, 4), signed_between(2, 4)), 0, 4);
    expect_range(widened(signed_between(3, 4), signed_between(-1, int64_t{1} << 32)), INT32_MIN, INT64_MAX);
}

const Suite operations("vm/verify/arithmetic", [] { return rows(opcodes::alu, operation_is_sound); });
const Suite conditions("vm/verify/comparison", [] { return rows(opcodes::conditions, condition_is_sound); });
const Suite precision("vm/verify/number", [] { return Cases{{"results are tight", results_are_tight}}; });

}  // namespace
}  // namespace weir::test
