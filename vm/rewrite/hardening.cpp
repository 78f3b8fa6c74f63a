#include "vm/rewrite/hardening.hpp"

#include "vm/rewrite/needed_bytes.hpp"

namespace weir {
namespace {

SlotSet slots_of(Extent bytes) {
    SlotSet slots = 0;
    for (int64_t at = bytes.begin & -8; at < bytes.end; at += 8) slots |= slot_at(at);
    return slots;
}

/// For each function, the slots that helpers write to.
std::vector<SlotSet> buffer_slots(const Editor& editor) {
    const Original& original = editor.original();
    std::vector<SlotSet> slots(original.graph.functions.size());
    for (const Pc pc : editor.reached())
        if (std::holds_alternative<CallHelper>(original.code[pc]))
            for (const Touch& touch : original.survey.touches(pc))
                if (touch.writes && touch.pointer.type == Type::stack)
                    slots[touch.pointer.subject] |= slots_of(touch.extent);
    return slots;
}

/// If the rest of its slot is not needed, a narrow store clears the slot first. Otherwise the slot is shared, as is one
/// that a helper fills byte by byte. The numbers that are stored there have their bytes reversed twice, after which
/// the kernel knows no bounds for them.
class SpillAvoider {
public:
    explicit SpillAvoider(Editor& editor)
        : editor_(editor),
          original_(editor.original()),
          spilled_(original_.graph.functions.size()),
          shared_(buffer_slots(editor)) {}

    void run() {
        for_each_store([&](Pc, const Store& in, const Touch& touch) {
            if (may_start_slot(touch) && in.src != Operand(0))
                spilled_[touch.pointer.subject] |= slots_of(touch.extent);
        });
        for_each_store([&](Pc pc, const Store& in, const Touch& touch) {
            if (in.size < 8 && is_among(spilled_, touch)) make_room(pc, touch);
        });
        for_each_store([&](Pc pc, const Store& in, const Touch& touch) {
            if (may_start_slot(touch) && is_among(shared_, touch) && stores_bounds(pc, in)) hide_bounds(pc, in);
        });
    }

private:
    void for_each_store(const auto& visit) {
        for (const Pc pc : editor_.reached())
            if (const auto* in = std::get_if<Store>(&original_.code[pc]))
                for (const Touch& touch : original_.survey.touches(pc))
                    if (touch.pointer.type == Type::stack) visit(pc, *in, touch);
    }

    static bool may_start_slot(const Touch& touch) { return !touch.is_whole || touch.extent.begin % 8 == 0; }
    static bool is_among(const std::vector<SlotSet>& slots, const Touch& touch) {
        return slots[touch.pointer.subject] & slots_of(touch.extent);
    }

    void make_room(Pc pc, const Touch& touch) {
        if (!needed_) needed_.emplace(original_);
        const Extent slots{touch.extent.begin & -8, (touch.extent.end + 7) & -8};
        const Stack::ByteSet others = Stack::bytes_of(slots) & ~Stack::bytes_of(touch.extent);
        const bool is_own = touch.is_whole && touch.pointer.subject == editor_.function_at(pc);
        if (is_own && (needed_->after_store(pc) & others).none())
            editor_.before(pc).store({frame_pointer, static_cast<int16_t>(slots.begin)}, 0);
        else
            shared_[touch.pointer.subject] |= slots_of(slots);
    }

    bool stores_bounds(Pc pc, const Store& in) const {
        if (!in.src.reg) return in.src.imm != 0;
        const Value* value = original_.survey.value(pc, *in.src.reg);
        return value && value->is_number() && !value->is_zero();
    }

    void hide_bounds(Pc pc, const Store& in) {
        Snippet& code = editor_.instead_of(pc);
        if (!code.is_empty()) return;  // It stores to the stacks of several functions.
        const RegisterSet live = editor_.live_before(pc);
        const Reg copy = Editor::spare(live, only(in.to.base) | ~call_registers);
        const ByteSwap reverse{ByteSwap::Order::big, 8, copy};
        code.add(editor_.saving(pc, live & only(copy)));
        code.set(copy, in.src).add(reverse).add(reverse).store(in.to, copy, in.size);
        code.add(editor_.restoring(pc, live & only(copy)));
    }

    Editor& editor_;
    const Original& original_;
    std::optional<NeededBytes> needed_;
    std::vector<SlotSet> spilled_;  ///< For each function, the slots that may ever hold a spill.
    std::vector<SlotSet> shared_;
};

}  // namespace

void clear_buffers(Editor& editor) {
    for (size_t function = 0; const SlotSet slots : buffer_slots(editor)) editor.clear_on_entry(function++, slots);
}

void avoid_stores_over_spills(Editor& editor) { SpillAvoider(editor).run(); }

}  // namespace weir
