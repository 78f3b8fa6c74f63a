#include "vm/runtime/interpreter.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <utility>

#include "vm/base/error.hpp"
#include "vm/isa/semantics.hpp"
#include "vm/runtime/checked_call.hpp"

namespace weir {
namespace {

constexpr uint64_t argument_address = AddressSpace::address_of(AddressSpace::argument_region);

uint64_t read_word(const uint8_t* from, uint8_t size) {
    switch (size) {
    case 1: return *from;
    case 2: return load<uint16_t>(from);
    case 4: return load<uint32_t>(from);
    default: return load<uint64_t>(from);
    }
}

class Interpreter {
public:
    Interpreter(const Code& code, const Hook& hook, const Packet& packet, std::span<uint8_t> memory, uint64_t max_steps)
        : code_(code), hook_(hook), packet_(packet), max_steps_(max_steps), addresses_(memory) {
        reg_[r1] = argument_address;
        reg_[r2] = memory.size();
    }

    Interpreter(const Code& code, Environment& environment, uint64_t max_steps, size_t program,
                std::span<uint8_t> memory)
        : Interpreter(code, environment.frame.hook(), environment.frame.context.packet, memory, max_steps) {
        environment_ = &environment;
        environment.addresses = &addresses_;
        is_observed_ = environment.options.on_step != nullptr;
        program_ = program;
    }

    ~Interpreter() {
        if (environment_) environment_->addresses = nullptr;
    }

    Outcome run() try {
        run_function(0);
        if (addresses_.has_debts()) fault("it ends while it holds a record or a socket");
        return {reg_[r0], steps_, std::nullopt};
    } catch (const Violation& violation) {
        return {0, steps_, Fault{pc_, violation.cause}};
    }

private:
    /// The caller's place, and its r6 to r10.
    struct Return {
        Pc to;
        std::array<uint64_t, 5> preserved;
    };

    void run_function(Pc entry) {
        const uint32_t caller_depth = addresses_.depth();
        for (enter(entry); addresses_.depth() > caller_depth; ++steps_) {
            if (next_ >= code_.size()) fault("control runs past the end of the program");
            pc_ = next_++;
            if (steps_ >= max_steps_) fault("it runs for too long");
            if (is_observed_) [[unlikely]]
                environment_->options.on_step(program_, pc_, reg_);
            std::visit([this](const auto& in) { this->step(in); }, code_[pc_]);
        }
    }

    void enter(Pc entry) {
        const uint64_t top = addresses_.push_stack();
        Return& back = returns_[addresses_.depth() - 1];
        back.to = std::exchange(next_, entry);
        std::copy(&reg_[r6], reg_.end(), back.preserved.begin());
        reg_[frame_pointer] = top;
    }

    /// For what can only be done from the program's main function.
    void end_program() {
        if (addresses_.depth() != 1) fault("a called function ends the program");
        addresses_.pop_stack();
    }

    void step(const Alu& in) { set(in.dst, alu(in.op, in.width, reg_[in.dst], value(in.src))); }
    void step(const ByteSwap& in) { set(in.dst, byte_swap(in, reg_[in.dst])); }
    void step(const Jump& in) { next_ = in.target; }
    void step(const CallLocal& in) { enter(in.target); }
    static void step(const Filler&) { fault("it is the middle of a 64-bit load"); }
    static void step(const CallKernel&) { fault("it calls a function of the kernel"); }

    void step(const LoadImmediate& in) {
        set(in.dst, in.source == LoadImmediate::Source::number ? in.value : address_named_by(in));
        ++next_;
    }

    void step(const Load& in) {
        const uint64_t address = resolve(in.from);
        const uint64_t word = is_in_context(address) ? load_field(address, in.size)
                                                     : read_word(addresses_.readable(address, in.size), in.size);
        set(in.dst, in.sign_extend ? sign_extend(word, in.size) : word);
    }

    void step(const Store& in) {
        const uint64_t address = resolve(in.to), word = value(in.src);
        if (is_in_context(address)) return store_field(address, in.size, word);
        std::memcpy(addresses_.writable(address, in.size), &word, in.size);
    }

    void step(const Atomic& in) {
        uint8_t* const place = addresses_.writable(resolve(in.at), in.size);
        if (resolve(in.at) % in.size != 0) fault("an atomic operation is not aligned");
        const uint64_t old = read_word(place, in.size);
        const uint64_t word = atomic_result(in.op, old, reg_[in.src], zero_extend(reg_[r0], in.size));
        std::memcpy(place, &word, in.size);
        if (in.fetch) set(fetched_into(in), old);
    }

    void step(const PacketLoad& in) {
        if (!hook_.has_packet_loads || reg_[r6] != argument_address) fault("a packet load lacks the context in r6");
        const uint32_t offset = (in.index ? reg_[*in.index] : 0) + in.offset;
        if (uint64_t{offset} + in.size > packet_.captured) {
            reg_[r0] = 0;
            return end_program();
        }
        reg_[r0] = byte_swap({ByteSwap::Order::big, in.size}, read_word(packet_.data + offset, in.size));
    }

    void step(const Branch& in) {
        if (holds(in.condition, in.width, reg_[in.left], value(in.right))) next_ = in.target;
    }

    void step(const CallHelper& in) {
        const Helper* helper = find_helper(hook_, value(in.number));
        if (!helper) fault("it calls a helper that does not exist");
        reg_[r0] = checked_call(*helper, pc_, std::span(reg_).subspan<r1, 5>(), addresses_, environment_,
                                [this](Pc entry, uint64_t first, uint64_t second) {
                                    reg_[r1] = first;
                                    reg_[r2] = second;
                                    run_function(entry);
                                    return reg_[r0];
                                });
        if (environment_ && environment_->next_program) end_program();
    }

    void step(const Exit&) {
        addresses_.pop_stack();
        const Return& back = returns_[addresses_.depth()];
        next_ = back.to;
        std::ranges::copy(back.preserved, &reg_[r6]);
    }

    uint64_t address_named_by(const LoadImmediate& in) {
        using enum LoadImmediate::Source;
        if (in.source == code) return AddressSpace::address_of(AddressSpace::function_region, callback_of(in, pc_));
        const auto index = static_cast<MapIndex>(in.value);
        Map* const map = environment_ ? environment_->maps.at(index) : nullptr;
        if (map && in.source == map_index) return AddressSpace::address_of(AddressSpace::map_region, index);
        if (!map || in.source != map_index_value || !map->values()) fault("it refers to something that does not exist");
        return lend_value(addresses_, *map, map->values()) + (in.value >> 32);
    }

    bool is_in_context(uint64_t address) const {
        return AddressSpace::region_of(address) == AddressSpace::argument_region &&
               hook_.argument == Hook::Argument::context;
    }

    uint64_t load_field(uint64_t address, uint8_t size) {
        const auto place = place_in_context(hook_, AddressSpace::offset_of(address), size, false);
        if (!place) fault("it reads a field that the context does not have");
        if (!environment_ && !place->is_plain()) fault("it reads a field that only an instance has");
        const auto* context = environment_ ? reinterpret_cast<const uint8_t*>(&environment_->frame.context)
                                           : reinterpret_cast<const uint8_t*>(&packet_);
        if (place->kind == ContextField::Kind::number) return read_word(context + place->offset, place->size);

        using Kind = AddressSpace::Loan::Kind;
        const auto* pointer = std::bit_cast<const uint8_t*>(load<uintptr_t>(context + place->offset));
        if (place->kind == ContextField::Kind::socket)
            return addresses_.lend({Kind::socket, pointer, sizeof(bpf_sock)});
        const Frame& frame = environment_->frame;
        const std::span direct(frame.context.data_meta, frame.context.data_end);
        const bool writable = hook_.writes_packet && frame.is_own();
        return addresses_.lend({Kind::packet, direct.data(), direct.size(), writable}) + (pointer - direct.data());
    }

    void store_field(uint64_t address, uint8_t size, uint64_t word) {
        const auto place = place_in_context(hook_, AddressSpace::offset_of(address), size, true);
        if (!place || !environment_) fault("it writes to a part of the context that is not its own");
        std::memcpy(reinterpret_cast<uint8_t*>(&environment_->frame.context) + place->offset, &word, place->size);
    }

    uint64_t resolve(Address address) const { return reg_[address.base] + address.offset; }
    uint64_t value(Operand operand) const { return operand.reg ? reg_[*operand.reg] : int64_t{operand.imm}; }

    void set(Reg reg, uint64_t word) {
        if (reg == frame_pointer) fault("it changes the frame pointer");
        reg_[reg] = word;
    }

    [[noreturn]] static void fault(std::string_view cause) { throw Violation{cause}; }

    const Code& code_;
    const Hook& hook_;
    const Packet& packet_;
    const uint64_t max_steps_;
    Environment* environment_ = nullptr;
    bool is_observed_ = false;
    size_t program_ = 0;

    Registers reg_{};
    Pc pc_ = 0;
    Pc next_ = 0;
    uint64_t steps_ = 0;
    std::array<Return, max_call_depth> returns_;
    AddressSpace addresses_;
};

}  // namespace

Outcome interpret(const Code& code, const Hook& hook, const HookInput& input, uint64_t max_steps) {
    return Interpreter(code, hook, input.packet, input.memory, max_steps).run();
}

Outcome interpret(const Code& code, Environment& environment, uint64_t max_steps, size_t program,
                  std::span<uint8_t> memory) {
    const Outcome outcome = Interpreter(code, environment, max_steps, program, memory).run();
    if (outcome.fault) environment.recover();
    return outcome;
}

uint64_t trusted_result(const Outcome& outcome, std::string_view program_name) {
    if (!outcome.fault) return outcome.result;
    throw Error(fmt::format("{}: instruction {}", program_name, outcome.fault->pc), outcome.fault->cause,
                "the verifier should have refused this program, so please report it");
}

}  // namespace weir
