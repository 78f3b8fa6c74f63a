// Each block has one way in that is free: what the path through those has cost is known here, and is added when the
// function ends. Only the other edges correct a counter. That is a spanning tree's worth of edges left alone, and Knuth
// showed that no placement of counters leaves more.

#include "vm/rewrite/meter.hpp"

#include <linux/bpf.h>

#include <utility>

#include "vm/program/helper.hpp"
#include "vm/verify/control.hpp"

namespace weir {
namespace {

/// It changes r4 and r5, which neither an exit nor a tail call needs. r5 holds the amount.
void charge(Snippet& code, const Ledger& ledger) {
    for (const std::optional<MapIndex> account : {std::optional(ledger.index()), ledger.pool()})
        if (account) code.point_at(r4, *account).add_atomically({r4, offsetof(Account, spent)}, r5);
}

void check_allowance(Editor& editor, const Ledger& ledger, uint32_t verdict) {
    const Pc spent = editor.new_label();
    Snippet& code = editor.on_entry(0);
    for (const std::optional<MapIndex> account : {std::optional(ledger.index()), ledger.pool()}) {
        if (!account) continue;
        code.point_at(r4, *account)
            .load(r5, {r4, offsetof(Account, spent)})
            .load(r4, {r4, offsetof(Account, allowance)});
        code.jump_if(r5, Condition::ge, r4, spent);
    }
    editor.aside(0).bind(spent).point_at(r4, ledger.index()).set(r5, 1);
    editor.aside(0).add_atomically({r4, offsetof(Account, skipped)}, r5).exit_with(verdict);
}

class FunctionMeter {
public:
    FunctionMeter(Editor& editor, const Ledger& ledger, size_t function)
        : editor_(editor),
          original_(editor.original()),
          ledger_(ledger),
          function_(function),
          entry_(original_.graph.functions[function].entry) {
        const FlowGraph& graph = original_.graph;
        const BlockId end =
            function + 1 < graph.functions.size() ? graph.functions[function + 1].entry : graph.blocks.size();
        places_.resize(end - entry_);
        for (BlockId id = entry_; id < end; ++id)
            if (original_.facts.at[block(id).first].reached) reached_.push_back(id);
    }

    void run() {
        choose_free_edges();
        find_unclean_places();
        for (const BlockId id : reached_) meter_block(id);
    }

private:
    struct Place {
        double chance = 0;       ///< A guess at how likely a run is to come here.
        double best_chance = 0;  ///< The same, of the likeliest edge in.
        int64_t owed = 0;        ///< On entry, what has run and is not in the counter.
        int64_t owed_after = 0;
        bool is_clean = true;  ///< On entry, the counter is still 0.
    };

    Place& place(BlockId id) { return places_[id - entry_]; }
    const Block& block(BlockId id) const { return original_.graph.blocks[id]; }
    std::array<BlockId, 2> successors(BlockId id) const {
        return live_successors(block(id), original_.code, original_.facts);
    }

    bool is_tail_call(Pc pc) const {
        const Helper* helper = helper_called(original_.code[pc]);
        return helper && helper->number == BPF_FUNC_tail_call;
    }

    /// 1, with a helper's price on top, or 0 if a rewrite added it.
    uint32_t price_at(Pc pc) const {
        if (original_.program.origin(pc).is_added || std::holds_alternative<Filler>(original_.code[pc])) return 0;
        const Helper* helper = helper_called(original_.code[pc]);
        return 1 + (helper ? helper->price(original_.facts.at[pc].buffer_bytes) : 0);
    }

    int32_t as_immediate(int64_t amount, Pc pc) const {
        if (!std::in_range<int32_t>(amount))
            editor_.unsupported(pc, "one path to here costs over 2^31 instructions", "hand helpers smaller values");
        return static_cast<int32_t>(amount);
    }

    /// A branch that leaves the function at once is taken for a check that seldom fails.
    double weight_of(BlockId to) const {
        return to == no_block ? 0 : std::holds_alternative<Exit>(original_.code[block(to).last]) ? 1 : 8;
    }

    void choose_free_edges() {
        place(entry_).chance = 1;
        for (const BlockId id : reached_) {
            Place& here = place(id);
            here.owed_after = here.owed;
            for (Pc pc = block(id).first; pc <= block(id).last; ++pc)  // A tail call settles what is owed.
                here.owed_after = is_tail_call(pc) ? 0 : here.owed_after + price_at(pc);

            const auto next = successors(id);
            for (const BlockId to : next) {
                if (to == no_block) continue;
                Place& there = place(to);
                if (to <= id) {
                    there.is_clean = false;
                    continue;
                }
                const double chance = here.chance * weight_of(to) / (weight_of(next[0]) + weight_of(next[1]));
                there.chance += chance;
                if (chance < there.best_chance) continue;
                there.best_chance = chance;
                there.owed = here.owed_after;
            }
        }
    }

    void find_unclean_places() {
        for (const BlockId id : reached_)
            for (const BlockId to : successors(id))
                if (to != no_block && (!place(id).is_clean || place(id).owed_after != place(to).owed))
                    place(to).is_clean = false;
    }

    void meter_block(BlockId id) {
        const bool is_clean = place(id).is_clean;
        int64_t owed = place(id).owed;
        for (Pc pc = block(id).first; pc <= block(id).last; ++pc) {
            owed += price_at(pc);
            if (is_tail_call(pc) || std::holds_alternative<Exit>(original_.code[pc]))
                settle(pc, as_immediate(std::exchange(owed, 0), pc), is_clean);
        }
        const Pc last = block(id).last - std::holds_alternative<Filler>(original_.code[block(id).last]);
        const auto [target, next] = successors(id);
        if (target != no_block) correct(editor_.when_taken(last), target, owed, is_clean);
        if (next == no_block) return;
        correct(editor_.after(last), next, owed, is_clean);
        // Linux 6.1 lets only a jump or a branch close a loop.
        if (next <= id && !editor_.after(last).is_empty()) editor_.after(last).jump(block(next).first);
    }

    void correct(Snippet& code, BlockId to, int64_t owed, bool is_clean) {
        const Pc there = block(to).first;
        const int32_t amount = as_immediate(owed - place(to).owed, there);
        if (amount == 0) return;
        if (const Reg* reg = std::get_if<Reg>(&counter())) {
            code.apply(AluOp::add, *reg, amount);
        } else if (const Address slot = std::get<Address>(counter()); is_clean && !hides_counter()) {
            code.store(slot, amount);
        } else {
            const Reg spare = Editor::spare(editor_.live_before(there));
            const RegisterSet kept = editor_.live_before(there) & only(spare);
            code.add(editor_.saving(there, kept)).load(spare, slot).apply(AluOp::add, spare, amount).store(slot, spare);
            code.add(editor_.restoring(there, kept));
        }
    }

    void settle(Pc pc, int32_t owed, bool is_clean) {
        Snippet& code = editor_.before(pc);
        if (is_clean) return charge(code.set(r5, owed), ledger_);
        const Reg* reg = std::get_if<Reg>(&counter());
        reg ? code.set(r5, *reg) : code.load(r5, std::get<Address>(counter()));
        charge(code.apply(AluOp::add, r5, owed), ledger_);
        if (is_tail_call(pc)) reset(code);
    }

    /// Where there are calls, Linux 6.1 verifies a program again for each value that it knows the counter to have.
    bool hides_counter() const { return original_.graph.functions.size() > 1; }

    /// It may change r0.
    void reset(Snippet& code) {
        if (hides_counter()) code.point_at(r0, ledger_.index()).load(r0, {r0, 0}).apply(AluOp::sub, r0, r0);
        const Operand zero = hides_counter() ? Operand(r0) : 0;
        const Reg* reg = std::get_if<Reg>(&*counter_);
        reg ? code.set(*reg, zero) : code.store(std::get<Address>(*counter_), zero);
    }

    /// A register that the function leaves alone, or else a slot.
    const std::variant<Reg, Address>& counter() {
        if (counter_) return *counter_;
        RegisterSet used = call_registers;
        for (const BlockId id : reached_)
            for (Pc pc = block(id).first; pc <= block(id).last; ++pc) used |= register_use(original_.code[pc]).written;
        if (const Reg unused = Editor::spare(used); used[unused])
            counter_ = editor_.reserve(function_, 8);
        else
            counter_ = unused;
        reset(editor_.on_entry(function_));
        return *counter_;
    }

    Editor& editor_;
    const Original& original_;
    const Ledger& ledger_;
    size_t function_;
    BlockId entry_;
    std::vector<BlockId> reached_;
    std::vector<Place> places_;  ///< For each block from `entry_` on.
    std::optional<std::variant<Reg, Address>> counter_;
};

}  // namespace

void add_meter(Editor& editor, const Metering& metering, const Ledger& ledger) {
    if (metering.verdict_once_spent) check_allowance(editor, ledger, *metering.verdict_once_spent);
    if (metering.flat_price) return charge(editor.on_entry(0).add(LoadImmediate{r5, *metering.flat_price}), ledger);
    for (size_t function = 0; function < editor.original().graph.functions.size(); ++function)
        FunctionMeter(editor, ledger, function).run();
}

}  // namespace weir
