#include "vm/classic/lower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "vm/classic/opcodes.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/program/packet.hpp"

namespace weir::classic {
namespace {

// A packet load dictates the first two, and spares only r6 to r9.
constexpr Reg accumulator = r0, context = r6, index = r7, saved_accumulator = r8, rounds_left = r9;

struct MetadataField {
    uint32_t offset;
    std::string_view name;
    bool network_order = false;
};
constexpr MetadataField metadata_fields[] = {
    {SKF_AD_PROTOCOL, "protocol", true},
    {SKF_AD_PKTTYPE, "pkt_type"},
    {SKF_AD_IFINDEX, "ifindex"},
    {SKF_AD_MARK, "mark"},
    {SKF_AD_QUEUE, "queue_mapping"},
    {SKF_AD_RXHASH, "hash"},
    {SKF_AD_VLAN_TAG, "vlan_tci"},
    {SKF_AD_VLAN_TAG_PRESENT, "vlan_present"},
    {SKF_AD_VLAN_TPID, "vlan_proto", true},
};

/// eBPF kept the classic codes for its operations, conditions and sizes.
template <class Meaning, size_t n>
Meaning same_in_ebpf(const weir::opcodes::Row<Meaning> (&table)[n], unsigned code) {
    return std::ranges::find(table, code, &weir::opcodes::Row<Meaning>::code)->meaning;
}

std::optional<Condition> opposite(Condition condition) {
    if (condition == Condition::eq) return Condition::ne;
    if (condition == Condition::gt) return Condition::le;
    if (condition == Condition::ge) return Condition::lt;
    return std::nullopt;
}

/// The kernel refuses a program with unreachable instructions, so those are left out.
std::vector<bool> reachable_instructions(const Filter& filter) {
    std::vector<bool> reachable(filter.size());
    for (std::vector<int64_t> work{0}; !work.empty();) {
        const int64_t at = work.back();
        work.pop_back();
        if (!reachable[at]) for_each_successor(filter[at], at, [&](int64_t next) { work.push_back(next); });
        reachable[at] = true;
    }
    return reachable;
}

class Lowerer {
public:
    Lowerer(const Filter& filter, const Lowering& lowering) : filter_(filter), lowering_(lowering) {}

    Program run() {
        const std::vector<bool> reachable = reachable_instructions(filter_);
        std::vector<Pc> starts;
        prologue();
        for (; at_ < filter_.size(); ++at_) {
            starts.push_back(code_.size());
            if (reachable[at_]) lower(filter_[at_]);
        }
        for (const Pc pc : jumps_) {
            Pc& target = *target_of(code_[pc]);
            target = starts[target];
            if (auto* jump = std::get_if<Jump>(&code_[pc])) jump->far = !in_reach(pc, target);
        }
        return {.name = "filter", .slots = encode(code_), .origins = std::move(origins_)};
    }

private:
    void prologue() {
        emit(Alu{AluOp::mov, Width::w64, context, r1});
        move(accumulator, 0);
        move(index, 0);
        if (lowering_.dialect == Dialect::listing) return;

        std::bitset<BPF_MEMWORDS> words_read;
        for (const Instruction& in : filter_)
            if (reads_scratch(in)) words_read.set(in.k);
        for (uint32_t word = 0; word < words_read.size(); ++word)
            if (words_read[word]) emit(Store{4, scratch(word), accumulator});
        if (std::ranges::any_of(filter_, jumps_backwards)) move(rounds_left, max_backward_jumps);
    }

    void lower(const Instruction& in) {
        switch (BPF_CLASS(in.code)) {
        case BPF_LD: return load(accumulator, in);
        case BPF_LDX: return load(index, in);
        case BPF_ST: return emit(Store{4, scratch(in.k), accumulator});
        case BPF_STX: return emit(Store{4, scratch(in.k), index});
        case BPF_ALU: return arithmetic(in);
        case BPF_JMP: return is_jump(in) ? jump(in) : branch(in);
        case BPF_RET:
            if (BPF_RVAL(in.code) == BPF_K) move(accumulator, constant(in));
            return emit(Exit{});
        default: return BPF_MISCOP(in.code) == BPF_TAX ? move(index, accumulator) : move(accumulator, index);
        }
    }

    void load(Reg dst, const Instruction& in) {
        switch (BPF_MODE(in.code)) {
        case BPF_IMM: return move(dst, constant(in));
        case BPF_MEM: return emit(Load{4, dst, scratch(in.k)});
        case BPF_LEN:
            load_field(dst, "len");
            if (lowering_.hidden_header) compute(AluOp::add, dst, static_cast<int32_t>(lowering_.hidden_header));
            return;
        case BPF_MSH:
            move(saved_accumulator, accumulator);
            load_packet(in);
            compute(AluOp::bit_and, accumulator, 0xf);
            compute(AluOp::lsh, accumulator, 2);
            move(index, accumulator);
            return move(accumulator, saved_accumulator);
        default: return lowering_.metadata && reads_metadata(in) ? load_metadata(in) : load_packet(in);
        }
    }

    /// To the kernel a negative offset names a header, and a sum wraps. Here, as in libpcap, both are past the end.
    void load_packet(const Instruction& in) {
        if (in.k < lowering_.hidden_header) unsupported("it reads a link header that the kernel does not show");
        constexpr auto past_any_end = static_cast<int32_t>(max_packet_size);
        const bool indexed = BPF_MODE(in.code) == BPF_IND;
        if (indexed) reject_unless(Condition::le, index, past_any_end);
        emit(PacketLoad{same_in_ebpf(weir::opcodes::sizes, BPF_SIZE(in.code)),
                        indexed ? std::optional(index) : std::nullopt,
                        static_cast<int32_t>(std::min(in.k - lowering_.hidden_header, max_packet_size))});
    }

    void load_metadata(const Instruction& in) {
        const auto* field = std::ranges::find(metadata_fields, in.k - SKF_AD_OFF, &MetadataField::offset);
        if (field == std::end(metadata_fields))
            unsupported(fmt::format("it reads Linux's extension {}, which weir does not model", in.k - SKF_AD_OFF));
        load_field(accumulator, field->name);
        if (field->network_order) emit(ByteSwap{ByteSwap::Order::big, 2, accumulator});
    }

    void load_field(Reg dst, std::string_view name) {
        emit(Load{4, dst, {context, static_cast<int16_t>(socket_hook.field(name).offset)}});
    }

    void arithmetic(const Instruction& in) {
        const AluOp op = same_in_ebpf(weir::opcodes::alu, BPF_OP(in.code));
        if (BPF_SRC(in.code) == BPF_K) return compute(op, accumulator, op == AluOp::neg ? 0 : constant(in));
        if (op == AluOp::div || op == AluOp::mod) reject_unless(Condition::ne, index, 0);
        if (op == AluOp::lsh || op == AluOp::rsh) {  // libpcap shifts everything out where eBPF wraps the count.
            skip_if(Condition::lt, index, 32, 1);
            move(accumulator, 0);
        }
        compute(op, accumulator, index);
    }

    void jump(const Instruction& in) {
        if (jumps_backwards(in)) {
            reject_unless(Condition::ne, rounds_left, 0);
            compute(AluOp::sub, rounds_left, 1);
        }
        go(Jump{}, constant(in));
    }

    void branch(const Instruction& in) {
        const Condition condition = same_in_ebpf(weir::opcodes::conditions, BPF_OP(in.code));
        const Operand right = BPF_SRC(in.code) == BPF_X ? Operand(index) : constant(in);
        if (const auto otherwise = opposite(condition); otherwise && in.jt == 0)
            return go(Branch{*otherwise, Width::w32, accumulator, right}, in.jf);
        go(Branch{condition, Width::w32, accumulator, right}, in.jt);
        if (in.jf != 0) go(Jump{}, in.jf);
    }

    /// Emits a jump whose target is, until `run` resolves it, the number of a classic instruction.
    void go(weir::Instruction instruction, int32_t distance) {
        *target_of(instruction) = at_ + 1 + distance;
        jumps_.push_back(code_.size());
        emit(instruction);
    }

    void skip_if(Condition condition, Reg left, int32_t right, Pc count) {
        emit(Branch{condition, Width::w32, left, right, static_cast<Pc>(code_.size() + 1 + count)});
    }

    void reject_unless(Condition condition, Reg left, int32_t right) {
        skip_if(condition, left, right, 2);
        move(accumulator, 0);
        emit(Exit{});
    }

    void move(Reg dst, Operand src) { compute(AluOp::mov, dst, src); }
    void compute(AluOp op, Reg dst, Operand src) { emit(Alu{op, Width::w32, dst, src}); }
    void emit(const weir::Instruction& instruction) {
        code_.push_back(instruction);
        origins_.push_back(origin());
    }

    Origin origin() const { return {at_, filter_[at_].line}; }
    [[noreturn]] void unsupported(std::string cause) const {
        throw Refusal{origin(), std::move(cause), {}, Refusal::Kind::unsupported};
    }

    static int32_t constant(const Instruction& in) { return static_cast<int32_t>(in.k); }
    static bool jumps_backwards(const Instruction& in) { return is_jump(in) && constant(in) < 0; }
    static Address scratch(uint32_t word) { return {frame_pointer, static_cast<int16_t>(-4 * (word + 1))}; }

    const Filter& filter_;
    const Lowering& lowering_;
    uint32_t at_ = 0;
    Code code_;
    std::vector<Origin> origins_;
    std::vector<Pc> jumps_;
};

}  // namespace

std::variant<Program, Refusal> lower(const Filter& filter, const Lowering& lowering) try {
    if (auto refusal = check(filter, lowering.dialect)) return *std::move(refusal);
    return Lowerer(filter, lowering).run();
} catch (const Refusal& refusal) {
    return refusal;
}

}  // namespace weir::classic
