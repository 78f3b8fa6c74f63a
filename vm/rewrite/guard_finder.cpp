// Follows a program as the verifier would. Where a step would not be proven it adds a guard, narrows the state as that
// guard will, and carries on. A guard also holds for the paths that came by earlier, so this is repeated until it adds
// nothing.

#include <algorithm>
#include <utility>

#include "vm/rewrite/fuel.hpp"
#include "vm/rewrite/kernel_view.hpp"
#include "vm/rewrite/regions.hpp"
#include "vm/verify/analysis.hpp"
#include "vm/verify/arithmetic.hpp"

namespace weir {
namespace {

constexpr unsigned max_finding_passes = 32;
/// With the default budget, half of the million instructions that Linux will look at.
constexpr uint64_t budget_per_kernel_step = 8;
/// For a guard, and the stop that it may lead to.
constexpr uint64_t steps_for_guard = 16;

Extent offsets_of(const Number& start, Extent bytes) {
    return {signed_low(start) + bytes.begin, signed_high(start) + bytes.end};
}

class GuardFinder final : public Overseer {
public:
    GuardFinder(const Subject& subject, const Regions& regions, Fuel& fuel)
        : subject_(subject), regions_(regions), fuel_(fuel) {}

    const Guards& guards() const { return guards_; }

    std::set<Pc> impassable() const {
        std::set<Pc> found;
        for (const auto& [pc, guards] : guards_.at)
            if (!passed_[pc]) found.insert(pc);
        return found;
    }

    void restart() override {
        fuel_.restart();
        passed_.assign(subject_.code.size(), false);
    }

    bool allows_repeat(BlockId head, uint64_t repeat) override { return fuel_.allows_repeat(head, repeat); }

    bool assume(Pc pc, State& state, bool taken, const std::function<bool()>& narrow) override {
        const bool is_possible = kernel_view::assume(std::get<Branch>(subject_.code[pc]), state, narrow);
        fuel_.spend(0, std::exchange(may_jump_, taken && is_possible) && is_possible);
        return is_possible;
    }

    bool run(Pc pc, State& state, const std::function<void()>& step) override {
        pc_ = pc;
        state_ = &state;
        fuel_.spend(1, 0);
        const Instruction& instruction = subject_.code[pc];
        const auto run_it = [&] {
            kernel_view::run(instruction, state, step);
            passed_[pc] = true;
        };
        if (const auto* in = std::get_if<Alu>(&instruction); in && moves(*in)) return run_move(*in, run_it);
        if (const auto reference = reference_at(subject_.code, pc); reference && !admit(*reference)) return false;
        if (const Helper* helper = helper_called(instruction); helper && !admit_arguments(*helper)) return false;
        run_it();
        return true;
    }

private:
    using Site = std::pair<Pc, Reg>;

    static bool moves(const Alu& in) { return in.width == Width::w64 && (in.op == AluOp::add || in.op == AluOp::sub); }

    Value& value(Reg reg) { return (*state_)[reg]; }
    Guard& guard(Reg reg) { return guards_.at[pc_][reg]; }

    Guard known(Reg reg) const {
        const auto here = guards_.at.find(pc_);
        return here != guards_.at.end() && here->second.contains(reg) ? here->second.at(reg) : Guard{};
    }

    /// Whether a fact that a guard would be built on has been the same on every visit. If not, the guards here are
    /// void.
    bool is_steady(Reg reg, std::optional<Extent> fact) {
        std::optional<Extent>& first = steady_.try_emplace({pc_, reg}, fact).first->second;
        if (first && first != fact) {
            first.reset();
            guards_.at.erase(pc_);
        }
        return first.has_value();
    }

    /// Narrows the state to the runs that do not take this branch to a stop. False if there are none.
    bool survives(Reg reg, Condition condition, int64_t limit) {
        const Branch test{condition, Width::w64, reg, static_cast<int32_t>(limit), 0};
        fuel_.spend(steps_for_guard / 2, !value(reg).is_number() || !value(reg).number.is_constant());
        return kernel_view::assume(test, *state_, [&] { return step().assume(test, false); });
    }

    bool admit_null(Reg reg) {
        if (value(reg).maybe_null || value(reg).is_zero()) guard(reg).not_null = true;
        return !known(reg).not_null || survives(reg, Condition::eq, 0);
    }

    /// Adds a guard if it is needed, tightens one that is there, and applies it.
    bool admit_number(Reg reg, bool is_needed, Guard::Interval interval, Pc blamed) {
        if (!is_needed && !known(reg).within) return true;
        const Guard::Interval old = known(reg).within.value_or(Guard::Interval{INT32_MIN, INT32_MAX});
        interval = {std::clamp<int64_t>(interval.low, old.low, INT32_MAX),
                    std::clamp<int64_t>(interval.high, INT32_MIN, old.high)};
        guard(reg).within = interval;
        guard(reg).blamed = blamed;
        return survives(reg, Condition::slt, interval.low) && survives(reg, Condition::sgt, interval.high);
    }

    // Additions to pointers.

    bool run_move(const Alu& in, const std::function<void()>& run_it) {
        const bool is_reversed = in.src.reg && value(in.dst).is_number() && !value(*in.src.reg).is_number();
        const Reg pointer = is_reversed ? *in.src.reg : in.dst;
        const std::optional<Reg> amount = is_reversed ? in.dst : in.src.reg;
        const bool is_plain = value(pointer).is_number() && !value(pointer).is_zero();
        const std::optional<Reference> sure = is_plain ? std::nullopt : sure_references(subject_.code, pc_ + 1, in.dst);
        if (value(pointer).maybe_null || (sure && !amount && value(pointer).is_zero()))
            (sure ? guard(pointer).not_null : guard(pointer).stays_null) = true;
        if (known(pointer).not_null && !survives(pointer, Condition::eq, 0)) return false;

        if (amount && value(*amount).is_number() && Regions::of(*state_, value(pointer))) {
            if (in.op == AluOp::add && sure && !admit_index(value(pointer), *amount, *sure)) return false;
            const Number& by = value(*amount).number;
            const int64_t furthest = in.op == AluOp::add ? UINT32_MAX : max_addend;
            if (signed_low(by) < -max_addend || signed_low(by) > max_addend || signed_high(by) > furthest)
                guard(*amount).is_clamped = true;
            roles_.try_emplace(pc_, *amount);
        }
        if (guards_.at.contains(pc_) && amount && roles_.contains(pc_) &&
            (roles_[pc_] != *amount || (value(pointer).is_number() && !value(pointer).is_zero())))
            refuse_mixture();
        run_mended(in, pointer, amount, run_it);
        return true;
    }

    /// Guards an index where it is added, which unlike a test of the sum needs no subtraction of pointers.
    bool admit_index(const Value pointer, Reg index, const Reference& sure) {
        if (pointer.is_in_packet()) return true;
        const Extent bytes = offsets_of(pointer.number, sure.bytes);
        const int64_t place = int64_t{pointer.subject} << 8 | static_cast<int>(pointer.type);
        if (!is_steady(index, pointer.number.is_constant() ? std::optional(Extent{bytes.begin, place}) : std::nullopt))
            return true;
        const Number& n = value(index).number;
        const bool is_negative = signed_low(n) < 0 && !n.is_constant();
        const bool is_safe = !is_negative && is_pointer_offset(n) &&
                             regions_.allow(*state_, pointer, offsets_of(n, bytes), n.is_constant());
        const Extent bounds = regions_.bounds(*state_, pointer, bytes.begin);
        const Guard::Interval interval{bounds.begin - bytes.begin, bounds.end - bytes.end};
        if (is_negative && interval.low < 0) guard(index).bias = std::max<int64_t>(known(index).bias, -interval.low);
        return admit_number(index, !is_safe, interval, sure.furthest);
    }

    void run_mended(const Alu& in, Reg pointer, std::optional<Reg> amount, const std::function<void()>& run_it) {
        const bool is_clamped = amount && known(*amount).is_clamped, stays_null = known(pointer).stays_null;
        const Value old_pointer = value(pointer), old_amount = amount ? value(*amount) : Value{};
        if (is_clamped) {
            const auto clamped = [](int64_t n) { return std::clamp<int64_t>(n, -max_addend, max_addend); };
            const Number& n = old_amount.number;
            value(*amount) = Value::of(signed_between(clamped(signed_low(n)), clamped(signed_high(n))));
        }
        const Number bias = Number::exactly(amount ? known(*amount).bias : 0);
        const bool is_biased = bias != Number::exactly(0);
        if (is_biased) value(*amount) = Value::of(arithmetic::add(value(*amount).number, bias));
        if (stays_null) value(pointer).maybe_null = false;
        run_it();
        if (is_biased) {
            value(in.dst).number = arithmetic::subtract(value(in.dst).number, bias);
            value(in.dst).tie = {};
        }
        if ((is_clamped || is_biased) && *amount != in.dst) value(*amount) = old_amount;
        if (!stays_null) return;
        value(pointer).maybe_null = value(in.dst).maybe_null = old_pointer.maybe_null;
        if (old_pointer.is_zero())
            value(in.dst) = old_pointer;
        else if (old_pointer.is_number())
            refuse_mixture();
    }

    // Accesses.

    bool admit(const Reference& reference) {
        const Reg reg = reference.through;
        if (!admit_null(reg)) return false;
        if (reg != frame_pointer && !admit_reach(reference)) return false;
        if (value(reg).type != Type::stack && signed_low(value(reg).number) < 0 && reference.bytes.begin > 0)
            guard(reg).is_shifted = true;
        if (reference.reads) zero_unwritten(value(reg), reference.bytes);
        return true;
    }

    bool admit_reach(const Reference& reference) {
        const Reg reg = reference.through;
        const std::optional<Region> region = Regions::of(*state_, value(reg));
        std::optional<Guard::Reach> reach = known(reg).reach;
        if (reach && reach->region != region) refuse_mixture();
        if (!region) return true;
        fuel_.note_spread(pc_, value(reg).number.biased.span());
        region->is_packet() ? plan_for_packet(reference, *region) : plan_for_memory(reference, *region);
        reach = known(reg).reach;
        if (!reach) return true;

        fuel_.spend(steps_for_guard, 1);
        if (reach->bounds && !remake(reg, *reach)) return false;
        if (region->is_packet()) kernel_view::give_room(*state_, reg, reach->bytes.end);
        return true;
    }

    void plan_for_packet(const Reference& reference, const Region& region) {
        const Value& pointer = value(reference.through);
        const int64_t start = signed_low(pointer.number);
        const bool is_proven = start + reference.bytes.begin >= 0 && pointer.room >= reference.bytes.end;
        if (is_proven && !known(reference.through).reach) return;

        const Reference all = sure_references(subject_.code, pc_, reference.through).value_or(reference);
        Guard& planned = guard(reference.through);
        planned.blamed = all.furthest;
        Guard::Reach& reach = planned.reach ? *planned.reach : planned.reach.emplace(Guard::Reach{region, all.bytes});
        // Where it can, a remade pointer starts at its own place, so that it serves for earlier bytes too.
        if (start < 0 || !reach.bounds)
            reach.bytes.begin = start < 0 ? all.bytes.begin : std::min<int64_t>(all.bytes.begin, 0);
        const bool looks_back = all.bytes.begin < 0 && !pointer.number.is_constant();
        if (start + all.bytes.begin < 0 || (start < 0 && !pointer.number.is_constant()) || looks_back ||
            !kernel_view::is_comparable(pointer, all.bytes.end))
            reach.bounds = {0, max_direct_bytes};
    }

    void plan_for_memory(const Reference& reference, const Region& region) {
        const Value& pointer = value(reference.through);
        const Extent offsets = offsets_of(pointer.number, reference.bytes);
        const int64_t anchor = anchors_.try_emplace({pc_, reference.through}, offsets.begin).first->second;
        const uint8_t alignment = pointer.type == Type::stack || reference.is_atomic ? reference.size : 1;
        const Number start = arithmetic::add(pointer.number, Number::exactly(reference.bytes.begin));
        // A pointer that is stored on the stack may be written over, and read whole.
        const bool is_exact = start.is_constant() && (!reference.reads || reference.size == sizeof(uint64_t));
        const std::optional<Guard::Reach> old = known(reference.through).reach;
        if (!old && start.bits.possible() % alignment == 0 && regions_.allow(*state_, pointer, offsets, is_exact))
            return;

        require_base(pointer, region);
        Extent bounds = regions_.bounds(*state_, pointer, anchor);
        bounds.begin += -bounds.begin & (alignment - 1);
        if (old) bounds = {std::max(bounds.begin, old->bounds->begin), std::min(bounds.end, old->bounds->end)};
        guard(reference.through).reach = {region, reference.bytes, bounds, alignment};
        guard(reference.through).blamed = pc_;
    }

    void require_base(const Value& pointer, const Region& region) {
        const bool is_between = pointer.subject != 0 && pointer.subject + 1 != state_->frames.size();
        if (region.type == Type::stack ? is_between : region.identity == 0)
            step().reject(region.type == Type::stack
                              ? "it may go outside the stack of a calling function, whose start a guard cannot find"
                              : "it may go outside a value that comes from one of several look-ups, which a guard "
                                "cannot tell apart",
                          "index from the start of the array at each use, or bound the offset");
    }

    /// Linux knows no more of the new pointer than the guard tested.
    bool remake(Reg reg, const Guard::Reach& reach) {
        const int64_t spare = (reach.bounds->end - reach.bounds->begin) - (reach.bytes.end - reach.bytes.begin);
        if (spare < 0) return false;
        const Number aligned = meet(signed_between(0, spare), Number{{0, ~uint64_t{reach.alignment - 1U}}});
        value(reg).number = arithmetic::add(aligned, Number::exactly(reach.bounds->begin - reach.bytes.begin));
        value(reg).tie = {};
        value(reg).room = Value::no_room;
        return true;
    }

    void zero_unwritten(const Value& pointer, Extent bytes) {
        if (pointer.type != Type::stack) return;
        const Extent offsets = offsets_of(pointer.number, bytes);
        if (offsets.begin < -stack_size || offsets.end > 0) return;
        CallFrame& frame = state_->frames[pointer.subject];
        for (int64_t at = offsets.begin; at < offsets.end; ++at) {
            if (frame.stack.holds_numbers({at, at + 1}) || frame.stack.holds_pointer({at, at + 1})) continue;
            guards_.zeroed[frame.function] |= slot_at(at);
            frame.stack.fill({at, at + 1});
        }
    }

    // Helpers' arguments.

    bool admit_arguments(const Helper& helper) {
        const MapSpec* map = nullptr;
        for (uint8_t index = 0; index < helper.arguments.size(); ++index) {
            const auto reg = static_cast<Reg>(r1 + index);
            if (!admit_argument(helper, reg, map)) return false;
            if (helper.arguments[index] == Helper::Argument::map && value(reg).type == Type::map)
                map = &(*subject_.program.maps)[value(reg).subject];
        }
        return true;
    }

    bool admit_argument(const Helper& helper, Reg reg, const MapSpec* map) {
        using Argument = Helper::Argument;
        const Argument argument = helper.arguments[reg - r1];
        const bool reads = argument != Argument::out && argument != Argument::value_out;
        const auto admit_fixed = [&](int64_t bytes) {
            if (!is_steady(reg, Extent{0, bytes}) && known(reg).reach) refuse_mixture();
            return admit({reg, {0, bytes}, pc_, 1, reads});
        };
        switch (argument) {
        case Argument::map:
        case Argument::record:
        case Argument::socket:
        case Argument::held_socket:
        case Argument::lock: return admit_null(reg);
        case Argument::key: return !map || admit_fixed(map->key_size);
        case Argument::value:
        case Argument::value_out: return !map || admit_fixed(map->value_size);
        case Argument::in_or_null: return value(reg).is_zero() || admit_buffer(helper, reg, reads);
        case Argument::in:
        case Argument::in_out:
        case Argument::out: return admit_buffer(helper, reg, reads);
        default: return true;
        }
    }

    /// A verifier adds the greatest size to the greatest offset, so a guard can bound one only if the other is fixed.
    bool admit_buffer(const Helper& helper, Reg reg, bool reads) {
        const auto size = static_cast<Reg>(reg + 1);
        if (!value(size).is_number()) return true;
        const int64_t least = helper.arguments[size - r1] == Helper::Argument::size ? 1 : 0;
        const Number n = value(size).number;
        const bool is_fixed = n.is_constant() && n.range.low > 0 && n.range.low <= max_direct_bytes;
        if (is_steady(size, is_fixed ? std::optional(Extent{0, signed_low(n)}) : std::nullopt))
            return admit({reg, {0, signed_low(n)}, pc_, 1, reads});

        if (!admit_null(reg)) return false;
        const Value pointer = value(reg);
        const int64_t start = signed_low(pointer.number);
        const bool is_placed = pointer.number.is_constant() && !pointer.is_in_packet() && Regions::of(*state_, pointer);
        const int64_t most = is_placed ? regions_.bounds(*state_, pointer, start).end - start : 0;
        const bool is_bounded = is_steady(reg, is_placed ? std::optional(Extent{start, most}) : std::nullopt);
        const bool overflows = is_bounded && n.range.high > static_cast<uint64_t>(std::max<int64_t>(most, 0));
        if (!admit_number(size, overflows || std::cmp_less(n.range.low, least), {least, is_bounded ? most : INT32_MAX},
                          pc_))
            return false;
        if (reads && is_pointer_offset(value(size).number))
            zero_unwritten(pointer, {0, signed_high(value(size).number)});
        return true;
    }

    Step step() { return {subject_, ignored_, *state_, pc_}; }

    [[noreturn]] void refuse_mixture() {
        step().reject("it needs a guard, and handles different things on different paths",
                      "give each its own instruction, or bound the offset");
    }

    const Subject& subject_;
    const Regions& regions_;
    Fuel& fuel_;
    Guards guards_;
    Facts ignored_{.at = std::vector<Fact>(subject_.code.size())};
    std::map<Site, std::optional<Extent>> steady_;
    std::map<Site, int64_t> anchors_;  ///< Where an access first started.
    std::map<Pc, Reg> roles_;          ///< Which operand of an addition to a pointer is the number.
    std::vector<bool> passed_;
    bool may_jump_ = false;
    Pc pc_ = 0;
    State* state_ = nullptr;
};

}  // namespace

Guards find_guards(const Program& program, const Code& code, const FlowGraph& graph, uint64_t analysis_budget,
                   Facts& facts, Survey& survey) {
    const Constraints constraints{.analysis_budget = analysis_budget, .observer = &survey};
    const Subject subject{program, code, graph, constraints};
    const Regions regions(subject);
    Fuel fuel(graph, analysis_budget / budget_per_kernel_step);
    std::optional<GuardFinder> finder(std::in_place, subject, regions, fuel);
    Search search{std::vector<bool>(graph.blocks.size())};
    for (unsigned pass = 0; pass < max_finding_passes; ++pass) try {
            search.overseer = &*finder;
            search.spent = 0;
            Guards earlier = finder->guards();
            facts = prove(subject, search);
            if (finder->guards() != earlier) continue;
            earlier.impassable = finder->impassable();
            earlier.fuel = fuel.limits();
            return earlier;
        } catch (const Fuel::Unaffordable& at) {
            if (!fuel.cut(search.running, at))
                throw Refusal{program.origin(graph.blocks[at.head].first),
                              "a verifier cannot afford to follow the loop that starts here", "use bpf_loop"};
            finder.emplace(subject, regions, fuel);  // Fewer rounds may need fewer guards.
        }
    throw Refusal{{}, "its guards and fuel could not be settled", "bound some of its loops and offsets"};
}

}  // namespace weir
