#include "vm/classic/check.hpp"

#include <fmt/core.h>

#include <bitset>

#include "vm/classic/opcodes.hpp"

namespace weir::classic {
namespace {

constexpr int max_branch_distance = 255;

class Checker {
public:
    Checker(const Filter& filter, Dialect dialect)
        : filter_(filter), strict_(dialect == Dialect::listing), unwritten_(filter.size()) {}

    void run() {
        if (filter_.empty()) throw Refusal{{}, "the filter has no instructions"};
        unwritten_[0].set();
        for (; index_ < filter_.size(); ++index_) {
            const Instruction& in = filter_[index_];
            if (!opcode_of(in)) refuse(fmt::format("there is no classic opcode {:#x}", in.code));
            check_constant(in);
            check_scratch(in);
            for_each_successor(in, index_, [&](int64_t next) { check_successor(in, next); });
        }
    }

private:
    void check_constant(const Instruction& in) const {
        if ((in.code == (BPF_ALU | BPF_DIV) || in.code == (BPF_ALU | BPF_MOD)) && in.k == 0)
            refuse("it divides by zero");
        if ((in.code == (BPF_ALU | BPF_LSH) || in.code == (BPF_ALU | BPF_RSH)) && in.k >= 32)
            refuse(fmt::format("it shifts a 32-bit word by {}", in.k), "shift by 31 at most");
        const auto offset = static_cast<int32_t>(in.k);
        if (!strict_ || !reads_packet(in) || offset >= 0 || reads_metadata(in)) return;
        const bool from_header = offset >= SKF_LL_OFF && offset < SKF_AD_OFF;
        refuse(fmt::format("it reads at offset {}, {}", offset,
                           from_header ? "which Linux counts from a header that a capture does not mark"
                                       : "before the start of the packet"),
               "count offsets from the packet's first byte",
               from_header ? Refusal::Kind::unsupported : Refusal::Kind::rejected);
    }

    void check_scratch(const Instruction& in) {
        if (!reads_scratch(in) && !writes_scratch(in)) return;
        if (in.k >= BPF_MEMWORDS)
            refuse(fmt::format("there is no M[{}]", static_cast<int32_t>(in.k)), "use M[0] to M[15]");
        if (writes_scratch(in)) unwritten_[index_].reset(in.k);
        if (strict_ && unwritten_[index_][in.k])
            refuse(fmt::format("it reads M[{}], which may not have been written", in.k),
                   "store to it on every path first");
    }

    void check_successor(const Instruction& in, int64_t next) {
        if (next <= index_ && (strict_ || !is_jump(in)))
            refuse(next == index_ ? "it jumps to itself, so it might never end"
                                  : "it jumps backwards, so it might never end",
                   "classic filters may only jump forwards");
        if (next < 0 || next >= std::ssize(filter_)) {
            if (BPF_CLASS(in.code) == BPF_JMP) refuse("it jumps outside the filter");
            refuse("the filter runs past its end", "finish with ret");
        }
        if (is_branch(in) && next - index_ - 1 > max_branch_distance)
            refuse(fmt::format("it branches over more than {} instructions", max_branch_distance), "go by way of a ja");
        unwritten_[next] |= unwritten_[index_];
    }

    [[noreturn]] void refuse(std::string cause, std::string remedy = {},
                             Refusal::Kind kind = Refusal::Kind::rejected) const {
        throw Refusal{{index_, filter_[index_].line}, std::move(cause), std::move(remedy), kind};
    }

    const Filter& filter_;
    bool strict_;
    std::vector<std::bitset<BPF_MEMWORDS>> unwritten_;  ///< On some path to each instruction.
    uint32_t index_ = 0;
};

}  // namespace

std::optional<Refusal> check(const Filter& filter, Dialect dialect) try {
    Checker(filter, dialect).run();
    return std::nullopt;
} catch (const Refusal& refusal) {
    return refusal;
}

}  // namespace weir::classic
