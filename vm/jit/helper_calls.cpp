#include "vm/jit/helper_calls.hpp"

#include <linux/bpf.h>

namespace weir::jit {
namespace {

constexpr int64_t longest_inline_copy = 64;
constexpr uint32_t longest_merged_key = 64;

Alu wide(AluOp op, Reg dst, Operand src) { return {op, Width::w64, dst, src}; }
Address at(Reg base, int64_t offset) { return {base, static_cast<int16_t>(offset)}; }
/// The size of the widest access that fits.
uint8_t piece_of(int64_t size) { return std::bit_floor(std::min<uint64_t>(size, 8)); }

}  // namespace

HelperCalls::HelperCalls(const Verified& program, const Function& function, Machine& machine, Environment* environment)
    : machine_(machine), environment_(environment) {
    for (Pc pc = function.first; pc < function.end; ++pc) {
        const auto* store = std::get_if<Store>(&program.code()[pc]);
        const Fact::Place& place = program.facts().at[pc].place;
        if (store && place.type == Type::stack && place.offset) note_write(*place.offset, store->size);
    }
}

void HelperCalls::follow(const Instruction& instruction) {
    using enum Known::Kind;
    const auto* in = std::get_if<Alu>(&instruction);
    if (in && in->op == AluOp::mov && !in->src.reg) {
        known_[in->dst] = {number, in->width == Width::w64 ? int64_t{in->src.imm} : static_cast<uint32_t>(in->src.imm)};
    } else if (in && in->op == AluOp::mov && in->width == Width::w64) {
        known_[in->dst] = in->src.reg == frame_pointer ? Known{stack, 0} : known_[*in->src.reg];
    } else if (in && in->op == AluOp::add && in->width == Width::w64 && !in->src.reg) {
        known_[in->dst].value += in->src.imm;
    } else {
        const RegisterSet written = register_use(instruction).written;
        for (unsigned reg = 0; reg < register_count; ++reg)
            if (written[reg]) known_[reg] = {};
    }
}

void HelperCalls::compile(const Helper& helper, const Fact& fact) {
    if (helper.hooks == at_memory) return call(helper);  // Its numbers are not the kernel's.
    Map* const map = fact.map ? environment_->maps.at(*fact.map) : nullptr;
    switch (helper.number) {
    case BPF_FUNC_spin_lock:
    case BPF_FUNC_spin_unlock: return;
    case BPF_FUNC_ktime_get_ns: machine_.set(r0, &environment_->time_ns); return machine_.emit(Load{8, r0, {r0, 0}});
    case BPF_FUNC_xdp_get_buff_len: return machine_.emit(Load{4, r0, at(r1, offsetof(Packet, length))});
    case BPF_FUNC_skb_load_bytes:
    case BPF_FUNC_xdp_load_bytes: return load_bytes(helper);
    case BPF_FUNC_map_lookup_elem:
        if (!map || map->kind().element == MapKind::Element::map) break;
        if (map->values() && map->value_stride() <= INT32_MAX) return look_up_in_array(*map);
        merge_key(map->spec().key_size);
        return machine_.call(reinterpret_cast<const void*>(map->lookup_function()), nullptr);
    default: break;
    }
    call(helper);
}

void HelperCalls::call(const Helper& helper) {
    machine_.call(reinterpret_cast<const void*>(function_of(helper)),
                  environment_ ? environment_->binding(helper) : nullptr);
}

void HelperCalls::look_up_in_array(Map& array) {
    const Machine::Label done = machine_.emitter().newLabel();
    machine_.emit(Load{4, r1, {r2, 0}});
    machine_.set(r0, uint64_t{0});
    machine_.jump_if({Condition::ge, Width::w32, r1, static_cast<int32_t>(array.spec().max_entries)}, done);
    machine_.emit(wide(AluOp::mul, r1, static_cast<int32_t>(array.value_stride())));
    machine_.set(r0, array.values());
    machine_.emit(wide(AluOp::add, r0, r1));
    machine_.emitter().bind(done);
}

/// A key is written field by field and hashed word by word. A load that spans several recent stores waits until they
/// have all reached the cache, which costs more than the look-up. So each word is read in pieces that no store
/// divides, and written back whole.
void HelperCalls::merge_key(uint32_t size) {
    if (known_[r2].kind != Known::Kind::stack || size > longest_merged_key) return;
    for (uint32_t done = 0; done < size; done += piece_of(size - done))
        merge_word(static_cast<int>(known_[r2].value + done), piece_of(size - done));
}

void HelperCalls::merge_word(int offset, int size) {
    for (int done = 0; done < size;) {
        int run = 1;
        while (done + run < size && !edges_[-(offset + done + run)]) ++run;
        if (run == size) return;
        machine_.emit(Load{piece_of(run), done == 0 ? r0 : r3, at(frame_pointer, offset + done)});
        if (done != 0) {
            machine_.emit(wide(AluOp::lsh, r3, 8 * done));
            machine_.emit(wide(AluOp::bit_or, r0, r3));
        }
        done += piece_of(run);
    }
    machine_.emit(Store{static_cast<uint8_t>(size), at(frame_pointer, offset), r0});
}

/// Copies a constant number of bytes in line, and leaves only failure to the helper.
void HelperCalls::load_bytes(const Helper& helper) {
    const int64_t size = known_[r4].value;
    if (known_[r4].kind != Known::Kind::number || size > longest_inline_copy) return call(helper);
    const Machine::Label fits = machine_.emitter().newLabel(), done = machine_.emitter().newLabel();
    machine_.emit(Alu{AluOp::mov, Width::w32, r2, r2});
    machine_.set_sum(r5, r2, static_cast<int32_t>(size));
    machine_.emit(Load{4, r0, at(r1, offsetof(Packet, captured))});
    machine_.jump_if({Condition::le, Width::w64, r5, r0}, fits);
    call(helper);
    machine_.jump(done);

    machine_.emitter().bind(fits);
    machine_.emit(Load{8, r0, at(r1, offsetof(Packet, data))});
    machine_.emit(wide(AluOp::add, r2, r0));
    for (int64_t copied = 0; copied < size; copied += piece_of(size - copied)) {
        const uint8_t piece = piece_of(size - copied);
        machine_.emit(Load{piece, r0, at(r2, copied)});
        machine_.emit(Store{piece, at(r3, copied), r0});
        if (known_[r3].kind == Known::Kind::stack) note_write(known_[r3].value + copied, piece);
    }
    machine_.set(r0, uint64_t{0});
    machine_.emitter().bind(done);
}

void HelperCalls::note_write(int64_t offset, int64_t size) {
    edges_.set(-offset);
    edges_.set(-offset - size);
}

}  // namespace weir::jit
