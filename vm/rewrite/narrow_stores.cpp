// If the rest of its slot is not needed, a narrow store clears the slot first. Otherwise the slot is shared, and the
// numbers that are stored there have their bytes reversed twice, after which that kernel knows no bounds for them.

#include "vm/rewrite/narrow_stores.hpp"

#include "vm/rewrite/needed_bytes.hpp"

namespace weir {
namespace {

Extent slots_round(Extent bytes) { return {bytes.begin & -8, (bytes.end + 7) & -8}; }

class SpillAvoider {
public:
    explicit SpillAvoider(const Original& original)
        : original_(original), editor_(original), needed_(original), shared_(original.graph.functions.size()) {}

    std::optional<Program> run() {
        for_each_store([&](Pc pc, const Store& in, const Touch& touch) {
            if (in.size < 8) make_room(pc, touch);
        });
        for (const Pc pc : editor_.reached())  // A helper fills its buffer byte by byte.
            for (const Touch& touch : original_.survey.touches(pc))
                if (helper_called(original_.code[pc]) && touch.writes && touch.pointer.type == Type::stack)
                    share(touch);
        if (!has_narrow_stores_) return std::nullopt;
        for_each_store([&](Pc pc, const Store& in, const Touch& touch) {
            if (would_spill(pc, in, touch) && editor_.instead_of(pc).is_empty()) hide_bounds(pc, in);
        });
        return editor_.finish(original_.program.maps);
    }

private:
    void for_each_store(const auto& visit) {
        for (const Pc pc : editor_.reached())
            if (const auto* in = std::get_if<Store>(&original_.code[pc]))
                for (const Touch& touch : original_.survey.touches(pc))
                    if (touch.pointer.type == Type::stack) visit(pc, *in, touch);
    }

    void make_room(Pc pc, const Touch& touch) {
        has_narrow_stores_ = true;
        const Extent slots = slots_round(touch.extent);
        const Stack::ByteSet others = Stack::bytes_of(slots) & ~Stack::bytes_of(touch.extent);
        const bool is_own = touch.is_whole && touch.pointer.subject == editor_.function_at(pc);
        if (is_own && (needed_.after_store(pc) & others).none())
            editor_.before(pc).store({frame_pointer, static_cast<int16_t>(slots.begin)}, 0);
        else
            share(touch);
    }

    void share(const Touch& touch) {
        has_narrow_stores_ = true;
        shared_[touch.pointer.subject] |= Stack::bytes_of(slots_round(touch.extent));
    }

    bool would_spill(Pc pc, const Store& in, const Touch& touch) const {
        const Value* number = in.src.reg ? original_.survey.value(pc, *in.src.reg) : nullptr;
        const bool is_tracked = in.src.reg ? number && number->is_number() && !number->is_zero() : in.src.imm != 0;
        return is_tracked && (!touch.is_whole || touch.extent.begin % 8 == 0) &&
               (shared_[touch.pointer.subject] & Stack::bytes_of(touch.extent)).any();
    }

    void hide_bounds(Pc pc, const Store& in) {
        const RegisterSet live = editor_.live_before(pc);
        const Reg copy = Editor::spare(live, only(in.to.base));
        const ByteSwap reverse{ByteSwap::Order::big, 8, copy};
        Snippet& code = editor_.instead_of(pc).add(editor_.saving(pc, live & only(copy)));
        code.set(copy, in.src).add(reverse).add(reverse).store(in.to, copy, in.size);
        code.add(editor_.restoring(pc, live & only(copy)));
    }

    Original original_;
    Editor editor_;
    NeededBytes needed_;
    std::vector<Stack::ByteSet> shared_;  ///< For each function.
    bool has_narrow_stores_ = false;
};

}  // namespace

std::optional<Program> without_stores_over_spills(const Surveyed& program) {
    return SpillAvoider(Original::of(program)).run();
}

}  // namespace weir
