// Follows one real run, and knows of each register and each byte of stack whether it is unset, a number or an address.
// The interpreter cannot tell, so it is this that catches a leaked address, a read of what was never written, or a
// misused lock. It shares no logic with the verifier.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "vm/program/helper.hpp"
#include "vm/runtime/address_space.hpp"
#include "vm/runtime/options.hpp"
#include "vm/verify/stack.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// What a word really is.
struct Tag {
    Type type = Type::unset;
    uint32_t subject = 0;  ///< As in `Value`.
    uint64_t base = 0;     ///< The address that a pointer's offset counts from.

    bool is_number() const { return type == Type::number; }
    bool is_of_packet() const { return type >= Type::packet && type <= Type::packet_low; }
};

struct ShadowFrame {
    enum class Byte : uint8_t { unset, number, address };

    size_t function;
    bool is_callback;
    Registers registers;  ///< In a caller, as they were at the call.
    std::array<Tag, register_count> tags;
    std::array<Byte, stack_size> bytes;
    std::array<Tag, stack_size / 8> spills;  ///< Good only where all eight bytes are of an address.
    std::vector<Extent> stores;  ///< Each that there has been, once. The verifier keeps values only where one was.

    /// Of the bytes at an offset from r10. Unset, unless they are all of numbers or are one whole address.
    Tag tag_at(int64_t offset, uint64_t size) const;
    void set(int64_t offset, uint64_t size, const Tag& tag);
};

class Shadow {
public:
    explicit Shadow(const Verified& program) : program_(program) {}

    void start();
    /// Catches up with the machine, which is about to run `pc`.
    void arrive(Pc pc, const Registers& registers, const AddressSpace& addresses);
    /// Then this throws a `Finding` if the instruction may not run, and otherwise takes in its effect.
    void run(const Instruction& instruction);

    std::span<const ShadowFrame> frames() const { return {frames_.data(), depth_}; }
    uint64_t word(Reg reg) const { return frames().back().registers[reg]; }
    const Tag& tag(Reg reg) const { return frames_[depth_ - 1].tags[reg]; }
    /// From the pointer's base.
    int64_t offset(Address address) const { return word(address.base) + address.offset - tag(address.base).base; }
    const Helper& helper_of(const CallHelper& call) const;

private:
    ShadowFrame& top() { return frames_[depth_ - 1]; }
    ShadowFrame& push(size_t function, bool is_callback);
    Tag read(Operand operand) const;
    void read_number(Operand operand) const;
    void lose_arguments(const Tag& result);
    void require_access(Address address, uint64_t size, bool reads) const;
    void require_numbers(Address address, uint64_t size) const;
    ShadowFrame* stack_of(Reg pointer);

    void step(const Alu& in);
    void step(const ByteSwap& in) const { read_number(in.dst); }
    void step(const LoadImmediate& in);
    void step(const Load& in);
    void step(const Store& in);
    void step(const Atomic& in);
    void step(const PacketLoad& in);
    void step(const Branch& in) const;
    void step(const CallHelper& in);
    void step(const CallLocal& in);
    void step(const Exit&);
    static void step(const Jump&) {}
    static void step(const Filler&) {}
    static void step(const CallKernel&) {}

    const Verified& program_;
    std::array<ShadowFrame, max_call_depth> frames_;
    size_t depth_ = 0;
    Pc pc_ = 0;
    uint64_t held_lock_ = 0;
    std::array<Tag, max_call_depth> callback_data_;  ///< For each frame that is in `bpf_loop`.

    // What the last instruction left to be settled by its result.
    std::optional<std::pair<Reg, uint64_t>> fresh_pointer_;  ///< With its offset.
    struct Output {
        ShadowFrame* frame;
        int64_t offset;
        uint64_t size;
    };
    std::optional<Output> written_on_success_;
};

}  // namespace weir::fuzz
