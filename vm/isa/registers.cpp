#include "vm/isa/registers.hpp"

#include "vm/isa/semantics.hpp"

namespace weir {
namespace {

RegisterSet of(std::optional<Reg> reg) { return reg ? 1U << *reg : 0; }
RegisterSet lost_in_call() { return argument_registers | of(r0); }

RegisterUse use(const Alu& in) { return {of(in.src.reg) | (reads_destination(in.op) ? of(in.dst) : 0), of(in.dst)}; }
RegisterUse use(const ByteSwap& in) { return {of(in.dst), of(in.dst)}; }
RegisterUse use(const LoadImmediate& in) { return {{}, of(in.dst)}; }
RegisterUse use(const Filler&) { return {}; }
RegisterUse use(const Load& in) { return {of(in.from.base), of(in.dst)}; }
RegisterUse use(const Store& in) { return {of(in.to.base) | of(in.src.reg), {}}; }
RegisterUse use(const Atomic& in) {
    return {of(in.at.base) | of(in.src) | of(fetched_into(in)), in.fetch ? of(fetched_into(in)) : 0};
}
RegisterUse use(const PacketLoad& in) { return {of(r6) | of(in.index), lost_in_call()}; }
RegisterUse use(const Jump&) { return {}; }
RegisterUse use(const Branch& in) { return {of(in.left) | of(in.right.reg), {}}; }
RegisterUse use(const CallHelper& in) { return {argument_registers | of(in.number.reg), lost_in_call()}; }
RegisterUse use(const CallKernel&) { return {argument_registers, lost_in_call()}; }
RegisterUse use(const CallLocal&) { return {argument_registers, lost_in_call()}; }
RegisterUse use(const Exit&) { return {of(r0), {}}; }

}  // namespace

RegisterUse register_use(const Instruction& instruction) {
    return std::visit([](const auto& in) { return use(in); }, instruction);
}

}  // namespace weir
