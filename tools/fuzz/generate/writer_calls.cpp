#include <linux/bpf.h>

#include <algorithm>

#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/writer.hpp"

namespace weir::fuzz {
namespace {

using Argument = Helper::Argument;
using Source = LoadImmediate::Source;

constexpr size_t max_callees = 3;

bool takes(const Helper& helper, Argument argument) { return std::ranges::count(helper.arguments, argument) != 0; }

}  // namespace

bool Writer::may_call() const { return debts_.empty() || debts_.back().helper != BPF_FUNC_spin_unlock; }

void Writer::call(int32_t helper) {
    emit(CallHelper{helper});
    for (const Reg lost : {r0, r1, r2, r3, r4, r5})
        if (!slips() || !slips()) belief(lost) = {};
    in_use_.reset();
}

MapIndex Writer::map_for(const Helper& helper) {
    for (;;) {
        const MapIndex index = random_.below(map_catalogue().size());
        const MapSpec& spec = map_catalogue()[index];
        const MapKind* kind = map_kind(spec.type);
        const bool fits = kind && (kind->uses & helper.map_use) &&
                          (helper.map_use == looks_up || !(spec.flags & BPF_F_RDONLY_PROG)) &&
                          (kind->per_cpu || helper.number != BPF_FUNC_map_lookup_percpu_elem) &&
                          (kind->element != MapKind::Element::map || !spec.members.empty());
        if (fits || (slips() && slips())) return index;
    }
}

/// It ends where its region does, as often as not.
void Writer::pass_buffer(Reg reg, int size, const Helper& helper, bool is_written) {
    const unsigned sorts = helper.traits & Helper::takes_packet || slips() ? pointers : Belief::stack | Belief::buffer;
    std::optional<Reg> base = random_.percent(50) ? find(sorts, size) : std::nullopt;
    if (!base || (!(is_written ? belief(*base).writable : belief(*base).readable) && !slips())) base = stack_pointer();
    move(reg, *base);
    if (random_.percent(50)) add(reg, slipped(belief(reg).room - size));
    belief(reg) = {};
}

void Writer::pass_size(Reg reg, int size, bool may_be_zero) {
    if (random_.percent(70)) return move(reg, slipped(size));
    const int least = may_be_zero || slips() ? 0 : 1;
    move(reg, small_number(size - least));
    add(reg, least);
    belief(reg).room = size;
}

void Writer::pass_number(Reg reg) {
    if (random_.percent(15)) return move(reg, number());
    move(reg, random_.percent(reg == r2 ? 20 : 60) ? 0 : one_of(random_, {1, 1, 2, 4, 14, 20, -1, -4, -8, -14}));
}

void Writer::call_helper(const Helper& helper) {
    const MapSpec* map = nullptr;
    int size = 0;
    std::optional<int> filled_slot;
    for (unsigned index = 0; index < helper.arguments.size(); ++index) {
        const auto reg = static_cast<Reg>(r1 + index);
        in_use_ = argument_registers & RegisterSet((2 << reg) - 1);
        switch (const Argument argument = helper.arguments[index]) {
        case Argument::number: pass_number(reg); break;
        case Argument::context: move(reg, r6); break;
        case Argument::map:
            map = &map_catalogue()[map_for(helper)];
            load_immediate(reg, map - map_catalogue().data(), Source::map_index);
            break;
        case Argument::key: pass_buffer(reg, map->key_size, helper, false); break;
        case Argument::value:
        case Argument::value_out:
            pass_buffer(reg, std::min<int>(map->value_size, array_size), helper, argument == Argument::value_out);
            break;
        case Argument::in_or_null:
        case Argument::in:
        case Argument::out:
        case Argument::in_out:
            size = one_of(random_, {1, 3, 4, 4, 8, 8, 16});
            if (argument == Argument::in_or_null && random_.percent(30)) {
                move(reg, size = 0);
            } else if (argument == Argument::out && random_.percent(50)) {
                filled_slot = random_.below(spill_slots);
                size = 8;
                move(reg, frame_pointer);
                add(reg, spill_address(*filled_slot).offset);
            } else {
                pass_buffer(reg, size, helper, argument == Argument::out || argument == Argument::in_out);
            }
            break;
        case Argument::size:
        case Argument::size_or_zero:
            filled_slot && !slips() ? move(reg, size) : pass_size(reg, size, argument == Argument::size_or_zero);
            break;
        case Argument::record_size: slips() ? pass_number(reg) : move(reg, size = random_.between(1, 20)); break;
        default: break;
        }
    }
    call(helper.number);

    if ((helper.traits & Helper::moves_packet) && !slips() && !slips())
        for (const std::span<Belief> beliefs : {std::span<Belief>(beliefs_.registers), {beliefs_.spills}})
            for (Belief& each : beliefs)
                if (each.sort & (Belief::packet | Belief::meta | Belief::packet_end)) each = {};
    switch (helper.result) {
    case Helper::Result::nothing: return;
    case Helper::Result::element: return use_element(*map);
    case Helper::Result::record:
        return if_not_null({Belief::buffer, size}, [&](Reg record) {
            hold(record, one_of(random_, {BPF_FUNC_ringbuf_submit, BPF_FUNC_ringbuf_discard}));
        });
    case Helper::Result::held_socket:
        return if_not_null({.sort = Belief::buffer, .room = sizeof(bpf_sock), .writable = false},
                           [&](Reg socket) { hold(socket, BPF_FUNC_sk_release); });
    case Helper::Result::number: belief(r0) = {Belief::number};
    }
    if (!filled_slot) return;
    if ((helper.traits & Helper::spares_on_failure) && !random_.percent(4 * slip_percent_))
        guard({Condition::eq, width(), r0, 0});
    beliefs_.spills[*filled_slot] = {Belief::number};
    fill();
}

void Writer::call_one_of(const std::function<bool(const Helper&)>& wanted) {
    if (!may_call() && !slips()) return;
    const Helper* chosen = nullptr;
    for (unsigned seen = 0; const Helper& helper : all_helpers())
        if ((helper.hooks & hook_.bit) && wanted(helper) && random_.below(++seen) == 0) chosen = &helper;
    if (chosen) call_helper(*chosen);
}

/// The pointer is in r0. Often it is a copy that is checked, or a copy that is used.
void Writer::if_not_null(const Belief& found, const std::function<void(Reg)>& body) {
    belief(r0) = {};
    in_use_.set(r0);
    Reg checked = r0, used = r0;
    if (random_.percent(50)) {
        move(used = spare(), r0);
        if (random_.percent(50)) std::swap(checked, used);
    }
    const auto use = [&] {
        belief(used) = found;
        body(used);
    };
    if (slips()) return use();
    if (random_.percent(60)) return unless({Condition::eq, slips() ? Width::w32 : Width::w64, checked, 0}, use);
    guard({Condition::ne, Width::w64, checked, 0});
    use();
}

void Writer::use_element(const MapSpec& map) {
    if (map.inner) {
        return if_not_null({}, [&](Reg member) {
            const MapSpec& inner = map_catalogue()[*map.inner];
            move(r1, member);
            in_use_ = argument_registers;
            pass_buffer(r2, inner.key_size, *find_helper(BPF_FUNC_map_lookup_elem), false);
            call(BPF_FUNC_map_lookup_elem);
            use_element(inner);
        });
    }
    const Belief value{.sort = Belief::buffer,
                       .room = static_cast<int>(map.value_size),
                       .readable = !(map.flags & BPF_F_WRONLY_PROG),
                       .writable = !(map.flags & BPF_F_RDONLY_PROG) && map.type != BPF_MAP_TYPE_DEVMAP};
    if_not_null(value, [&](Reg reg) {
        if (map.lock_offset) return hold(reg, BPF_FUNC_spin_unlock);
        if (value.readable || slips()) load_through(reg);
        statements(2);
    });
}

void Writer::hold(Reg pointer, int32_t release) {
    const std::optional<Reg> reg = pin();
    const bool is_lock = release == BPF_FUNC_spin_unlock;
    if (!reg) {
        if (!is_lock) give_back({pointer, release});
        belief(pointer) = {};
        return;
    }
    move(*reg, pointer);
    if (is_lock) {
        move(r1, *reg);
        call(BPF_FUNC_spin_lock);
        move(r0, *reg);
        add(r0, slipped(sizeof(bpf_spin_lock)));
        belief(r0).room -= sizeof(bpf_spin_lock);
        belief(r0).alignment = sizeof(bpf_spin_lock);
        belief(*reg) = {};
    }
    debts_.push_back({*reg, release});
    access();
    statements(2);
    give_back(debts_.back());
    debts_.pop_back();
    pinned_.reset(*reg);
    if (slips()) return;
    for (const std::span<Belief> beliefs : {std::span<Belief>(beliefs_.registers), {beliefs_.spills}})
        for (Belief& each : beliefs)
            if (each.sort == Belief::buffer) each = {};
}

void Writer::give_back(const Debt& debt) {
    if (slips()) return;
    move(r1, debt.reg);
    move(r2, 0);
    call(debt.helper);
}

void Writer::any_helper() {
    const bool writes = random_.percent(30);
    const bool may_tail_call = (debts_.empty() && next_callee_ == 0) || slips();
    call_one_of([&](const Helper& helper) {
        const auto needs_more = {Argument::format,      Argument::record, Argument::socket,
                                 Argument::held_socket, Argument::lock,   Argument::callback};
        if (writes) return takes(helper, Argument::out) && !(helper.traits & Helper::needs_stack);
        return std::ranges::find_first_of(helper.arguments, needs_more) == helper.arguments.end() &&
               (may_tail_call || helper.number != BPF_FUNC_tail_call);
    });
}

void Writer::look_up() {
    const uint16_t uses = random_.percent(75) ? looks_up : updates | deletes | queues;
    call_one_of([&](const Helper& helper) { return helper.map_use & uses; });
}

void Writer::move_packet() {
    call_one_of([](const Helper& helper) { return helper.traits & Helper::moves_packet; });
    if (has_direct_access()) access();
}

void Writer::take_reference() {
    const auto result = random_.percent(70) ? Helper::Result::record : Helper::Result::held_socket;
    call_one_of([&](const Helper& helper) { return helper.result == result; });
}

void Writer::print() {
    if (!may_call()) return;
    const Helper& helper = *find_helper(BPF_FUNC_trace_printk);
    const uint64_t index = random_.below(std::size(print_formats) - (slips() ? 0 : 1));
    const std::string_view format = print_formats[index];
    const auto address = [&](uint64_t of) { return of * format_size << 32 | constants_map; };
    for (const Reg reg : {r3, r4}) {
        in_use_.set(reg);
        if (reg == r4 || slips() || !(format.starts_with("%p") || format.starts_with("%s")))
            pass_number(reg);
        else if (format.starts_with("%s") && random_.percent(70))
            load_immediate(reg, address(random_.below(std::size(print_formats))), Source::map_index_value);
        else
            pass_buffer(reg, format.starts_with("%pI4") ? 4 : 16, helper, false);
    }
    in_use_.set(r1);
    slips() ? pass_buffer(r1, format_size, helper, false) : load_immediate(r1, address(index), Source::map_index_value);
    move(r2, format_size);
    call(helper.number);
}

/// It takes the hook's argument, a number and a pointer.
void Writer::call_function() {
    if (!may_call() || array_at_ == -stack_size) return;
    const auto unwritten = std::find_if(callees_.begin() + (slips() ? 0 : next_callee_), callees_.end(),
                                        [](const Callee& callee) { return !callee.is_callback; });
    const bool calls_again = unwritten != callees_.end() && unwritten->pointer.sort == Belief::stack;
    if (!calls_again && callees_.size() == max_callees) return;
    const size_t index = calls_again ? unwritten - callees_.begin() : callees_.size();
    move(r3, calls_again ? stack_pointer() : pointer());
    in_use_ = RegisterSet().set(r3);
    move(r2, number());
    move(r1, r6);
    if (!calls_again) callees_.push_back({{}, false, belief(r3)});
    callees_[index].uses.push_back(emit(CallLocal{}));
    for (const Reg lost : {r1, r2, r3, r4, r5}) belief(lost) = {};
    belief(r0) = {Belief::number};
}

/// The callback's data is the context, and then the array, which is next to it.
void Writer::call_back() {
    if (!may_call() || callees_.size() == max_callees || array_at_ == -stack_size) return;
    move(r3, stack_pointer());
    const int16_t context_at = array_at_ - 8;
    emit(Store{8, {frame_pointer, context_at}, r6});
    if (context_at == spill_address(spill_slots - 1).offset) beliefs_.spills.back() = {};
    in_use_ = RegisterSet().set(r3);
    move(r1, random_.percent(50) ? Operand(small_number(5)) : slips() ? immediate() : one_of(random_, {0, 1, 2, 5}));
    move(r4, 0);
    callees_.push_back({{static_cast<Pc>(code_.size())}, true});
    load_immediate(r2, 0, Source::code);
    call(BPF_FUNC_loop);
    belief(r0) = {Belief::number};
}

void Writer::write_function(size_t index) {
    const Callee callee = callees_[index];
    beliefs_ = {};
    in_use_.reset();
    for (const Pc use : callee.uses) {
        if (!callee.is_callback)
            land(use);
        else
            std::get<LoadImmediate>(code_[use]).value = code_.size() - use - 1;
    }
    if (callee.is_callback) {
        emit(Load{8, r6, {r2, -8}});
        belief(r1) = {Belief::number, 4};
        belief(r2) = {Belief::stack, array_size};
        // A sum in the caller's stack grows from round to round.
        emit(Load{8, r3, {r2, 0}});
        add(r3, one_of<Operand>(random_, {1, 4, -1, r1}));
        if (random_.percent(70)) emit(Store{8, {r2, 0}, r3});
        belief(r3) = {Belief::number};
    } else {
        move(r6, r1);
        belief(r2) = {Belief::number};
        belief(r3) = callee.pointer;
    }
    if (slips()) emit(Store{8, {frame_pointer, 64 - stack_size}, 0});
    statements(3);
    if (!callee.is_callback || random_.percent(20)) return finish_function();
    move(r0, slips() ? Operand(frame_pointer) : 0);
    emit(Exit{});
}

}  // namespace weir::fuzz
