#include <algorithm>
#include <bit>
#include <utility>

#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/writer.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::fuzz {
namespace {

int alignment_after(int alignment, int step) { return 1 << std::countr_zero(static_cast<unsigned>(alignment | step)); }

}  // namespace

/// One that a register holds already, or else the context's own.
Reg Writer::context_pointer(Belief::Sort sort) {
    if (const std::optional<Reg> known = random_.percent(85) ? find(sort) : std::nullopt) return *known;
    const Reg reg = spare();
    const char* field = sort == Belief::packet ? "data" : sort == Belief::meta ? "data_meta" : "data_end";
    emit(Load{4, reg, {r6, static_cast<int16_t>(hook_.field(field).offset)}});
    belief(reg) = {.sort = sort, .room = 0, .writable = hook_.writes_packet};
    return reg;
}

/// To the start of the array.
Reg Writer::stack_pointer() {
    if (!std::exchange(beliefs_.array_is_written, true)) {
        for (int at = 0; at < array_size; at += 8) {
            const std::optional<Reg> source = random_.percent(25) ? find(Belief::number) : std::nullopt;
            const Operand value = source ? Operand(*source) : random_.percent(70) ? 0 : immediate();
            emit(Store{
                static_cast<uint8_t>(slips() ? 4 : 8), {frame_pointer, static_cast<int16_t>(array_at_ + at)}, value});
        }
    }
    const Reg reg = spare();
    move(reg, frame_pointer);
    add(reg, array_at_);
    belief(reg) = {Belief::stack, array_size};
    return reg;
}

Reg Writer::global_pointer(MapIndex map) {
    const Reg reg = spare();
    const MapSpec& spec = map_catalogue()[map];
    const int offset = 8 * random_.below(3);
    load_immediate(reg, uint64_t(offset) << 32 | map, LoadImmediate::Source::map_index_value);
    belief(reg) = {
        .sort = Belief::buffer, .room = int(spec.value_size) - offset, .before = offset, .writable = !spec.frozen};
    return reg;
}

Reg Writer::pointer() {
    if (const std::optional<Reg> known = random_.percent(75) ? find(pointers) : std::nullopt) return *known;
    if (has_direct_access() && random_.percent(50))
        return context_pointer(hook_.writes_packet && random_.percent(10) ? Belief::meta : Belief::packet);
    if (style_ == Style::stateful && random_.percent(40))
        return global_pointer(random_.percent(70) ? variables_map : constants_map);
    if (&hook_ != &memory_hook || random_.percent(50)) return stack_pointer();
    const Reg reg = spare();
    move(reg, r6);
    belief(reg) = {Belief::buffer, generated_memory_size};
    return reg;
}

Reg Writer::pointer_with_room() {
    const Reg reg = pointer();
    if (belief(reg).room >= 1) return reg;
    if (belief(reg).sort != Belief::packet && belief(reg).sort != Belief::meta) return stack_pointer();
    check_room(reg, random_.between(1, belief(reg).sort == Belief::meta ? 8 : 20));
    return reg;
}

void Writer::check_room(Reg pointer, int room) {
    const bool is_meta = belief(pointer).sort == Belief::meta;
    const Reg limit = is_meta ? spare() : context_pointer(Belief::packet_end), probe = spare();
    if (is_meta) {
        emit(Load{4, limit, {r6, static_cast<int16_t>(hook_.field("data").offset)}});
        belief(limit) = {Belief::packet, 0};
    }
    const bool is_strict = random_.percent(30);
    const int32_t step = slipped(room) - is_strict;
    if (!is_meta && belief(pointer).alignment > 1 && random_.percent(25)) {
        const Width how = random_.percent(80) ? Width::w64 : Width::w32;
        emit(Alu{AluOp::mov, how, probe, limit});
        emit(Alu{AluOp::sub, how, probe, pointer});
        belief(probe) = {Belief::number};
        guard({is_strict ? Condition::sgt : Condition::sge, how, probe, step});
    } else {
        move(probe, pointer);
        add(probe, step);
        belief(probe).before += step;
        belief(probe).room = 0;
        belief(probe).alignment = 1;
        const bool in_two_steps = is_strict && random_.percent(30);
        guard({is_strict && !in_two_steps ? Condition::lt : Condition::le, Width::w64, probe, limit});
        if (in_two_steps) guard({Condition::ne, Width::w64, probe, limit});
    }
    belief(pointer).room = std::max(belief(pointer).room, room);
}

/// Mostly the last bytes or the first, and chooses their size.
Address Writer::address_in(Reg pointer, uint8_t& size) {
    const Belief& known = belief(pointer);
    const int alignment = known.sort == Belief::stack ? known.alignment : 8;
    size = std::min<int>({random_.pick(opcodes::sizes).meaning, alignment,
                          static_cast<int>(std::bit_floor<unsigned>(std::clamp(known.room, 1, 8)))});
    const int last = known.room - size;
    int offset = one_of(random_, {last, last, -known.before, static_cast<int>(random_.below(std::max(last, 0) + 1))});
    if (known.sort == Belief::stack) offset = offset / size * size;
    return {pointer, static_cast<int16_t>(slips() ? offset + one_of<int>(random_, {-size, -1, 1, size}) : offset)};
}

Reg Writer::load_through(Reg pointer) {
    uint8_t size = 0;
    const Address from = address_in(pointer, size);
    const Reg reg = spare();
    emit(Load{size, reg, from, size < 8 && random_.percent(20)});
    belief(reg) = {Belief::number};
    return reg;
}

/// Of two that may be compared.
Branch Writer::pointer_test() {
    using enum Condition;
    const Condition condition = slips() ? sgt : one_of(random_, {eq, ne, gt, ge, lt, le});
    const Width how = slips() ? Width::w32 : Width::w64;
    const Reg first = pointer();
    Reg second = first;
    if (belief(first).sort == Belief::packet || belief(first).sort == Belief::meta) {
        second = context_pointer(belief(first).sort == Belief::packet && random_.percent(70) ? Belief::packet_end
                                                                                             : Belief::packet);
    } else if (!slips()) {
        const Reg amount = small_number(random_.below(9));
        move(second = spare(), first);
        add(second, random_.percent(70) ? Operand(amount) : 1);
        belief(second) = {};
    } else {
        second = pointer();
    }
    return random_.percent(50) ? Branch{condition, how, first, second} : Branch{condition, how, second, first};
}

void Writer::access() {
    const Reg base = pointer_with_room();
    const Belief known = belief(base);
    if ((known.writable ? known.readable && random_.percent(55) : true) != slips()) {
        load_through(base);
        return;
    }
    uint8_t size = 0;
    const Address to = address_in(base, size);
    const bool can_be_atomic = (known.sort & (Belief::stack | Belief::buffer)) && size >= 4 &&
                               known.alignment >= size && to.offset % size == 0;
    if (!(can_be_atomic && random_.percent(60)) && !slips()) {
        emit(Store{size, to, random_.percent(70) ? Operand(number()) : immediate()});
        return;
    }
    update(to, std::max<uint8_t>(size, 4));
}

void Writer::update(Address place, uint8_t size) {
    const AtomicOp op = random_.pick(opcodes::atomics).meaning;
    const Reg source = changeable_number();
    if (op == AtomicOp::compare_exchange) {
        if (in_use_[r0]) return;
        // It is to match as often as not, in the bytes that are compared.
        load_immediate(r0, awkward_number(random_));
        if (random_.percent(60)) emit(Store{size, place, r0});
    }
    emit(Atomic{op, size, place, source, opcodes::always_fetches(op) || random_.percent(50)});
    belief(source).room = Belief::unbounded;
}

void Writer::move_pointer() {
    const Reg original = pointer();
    Belief moved = belief(original);
    const int ahead = moved.sort == Belief::packet ? 12 : std::max(moved.room - 1, 0);
    const bool backwards = moved.before > 0 && random_.percent(30);
    int most = random_.below((backwards ? moved.before : ahead) + 1), least = most;
    Operand amount = most;
    moved.alignment = alignment_after(moved.alignment, most);
    if (random_.percent(50)) {
        amount = small_number(most);
        least = 0;
        moved.alignment = 1;
    }
    const Reg reg = pinned_[original] || kept_[original] || random_.percent(60) ? spare() : original;
    const bool commuted = !backwards && reg != original && random_.percent(25);
    move(reg, commuted ? amount : original);
    emit(
        Alu{backwards ? AluOp::sub : AluOp::add, slips() ? Width::w32 : Width::w64, reg, commuted ? original : amount});
    moved.room += backwards ? least : -most;
    moved.before += backwards ? -most : least;
    belief(reg) = moved;
    if (random_.percent(50) && moved.room > 0 && moved.readable) load_through(reg);
}

void Writer::check_packet() {
    const Reg data = context_pointer(Belief::packet);
    if (random_.percent(50)) {
        check_room(data, random_.between(1, 22));
        load_through(data);
        return;
    }
    // Past a header of varying length, only a tie tells one pointer what was checked of another.
    const Reg length = small_number(one_of(random_, {1, 3, 7, 12})), first = spare();
    move(first, data);
    add(first, length);
    belief(first) = {.sort = Belief::packet, .room = 0, .alignment = 1, .writable = hook_.writes_packet};
    const Reg second = spare();
    const int gap = random_.below(6), room = random_.between(6, 14);
    move(second, first);
    add(second, gap);
    in_use_ = RegisterSet().set(first).set(second);
    check_room(first, room);
    belief(second).room = room - gap;
    belief(second).before = gap;
    load_through(second);
}

void Writer::distance() {
    const Branch pair = pointer_test();
    const Reg reg = spare();
    move(reg, pair.left);
    emit(Alu{AluOp::sub, width(), reg, pair.right});
    belief(reg) = {Belief::number};
}

void Writer::spill() {
    const int slot = random_.below(spill_slots);
    const Reg reg = random_.percent(40) ? pointer() : number();
    Belief& spilled = beliefs_.spills[slot];
    Address to = spill_address(slot);
    const bool in_part = spilled.sort == Belief::number && belief(reg).sort == Belief::number && random_.percent(60);
    const uint8_t size = in_part || slips() ? one_of(random_, {1, 2, 4, 4}) : 8;
    if (random_.percent(50)) to.offset += size * random_.below(8 / size);
    emit(Store{size, to, reg});
    if (size == 8) spilled = belief(reg);
    if (in_part) spilled.room = Belief::unbounded;
    if (random_.percent(40)) fill();
}

void Writer::fill() {
    int slot = random_.below(spill_slots);
    for (int tries = slips() ? 0 : spill_slots; tries > 0 && beliefs_.spills[slot].sort == Belief::nothing; --tries) {
        if (tries == 1) return spill();
        slot = (slot + 1) % spill_slots;
    }
    const Belief spilled = beliefs_.spills[slot];
    const uint8_t size = spilled.sort == Belief::number || slips() ? one_of(random_, {1, 2, 4, 4, 8, 8}) : 8;
    Address from = spill_address(slot);
    if (random_.percent(30)) from.offset += size * random_.below(8 / size);
    const Reg reg = spare();
    emit(Load{size, reg, from, size < 8 && random_.percent(20)});
    belief(reg) = size == 8 && spilled.sort != Belief::nothing ? spilled : Belief{Belief::number};
}

void Writer::context_field() {
    const ContextField& field = random_.pick(hook_.fields);
    const auto offset = static_cast<int16_t>(field.offset);
    if (field.kind == ContextField::Kind::socket) {
        emit(Load{8, r0, {r6, offset}});
        return if_not_null({.sort = Belief::buffer, .room = 16, .writable = false},
                           [&](Reg socket) { load_through(socket); });
    }
    const auto size = static_cast<uint8_t>(random_.percent(30) ? 1 << random_.below(3) : field.size == 8 ? 8 : 4);
    const bool writing = random_.percent(field.writable_at ? 60 : 5);
    if ((field.kind != ContextField::Kind::number || !hook_.field_at(offset, size, writing)) && !slips()) return;
    const Reg reg = writing ? number() : spare();
    emit(writing ? Instruction(Store{size, {r6, offset}, reg}) : Load{size, reg, {r6, offset}});
    if (!writing) belief(reg) = {Belief::number};
}

}  // namespace weir::fuzz
