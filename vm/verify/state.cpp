#include "vm/verify/state.hpp"

#include <algorithm>

namespace weir {
namespace {

/// Finds the ties that hold on both sides of a join. Constants count as one group, so two values that are 14 and 34
/// on one side, and 18 and 38 on the other, come out tied.
class TieJoiner {
public:
    TieJoiner() { pairings_[0] = {Tie::packet_length, Tie::packet_length, 0}; }

    Tie join(const Value& ours, const Value& theirs) {
        const Tie a = tie_of(ours), b = tie_of(theirs);
        if (a.group == 0 || b.group == 0 || a.shift != b.shift || (a.group == constants && a == b)) return {};
        const int32_t gap = a.delta - b.delta;
        if (gap % (1 << a.shift) != 0) return {};

        // Our base serves for both sides, once theirs is moved by the gap.
        const Pairing pairing{a.group, b.group, gap >> a.shift};
        const uint32_t index = std::find(pairings_.begin(), pairings_.begin() + count_, pairing) - pairings_.begin();
        if (index == pairings_.size()) return {};
        if (index == count_) pairings_[count_++] = pairing;
        return {index + 1, a.delta, a.shift};
    }

    uint32_t groups() const { return count_; }

private:
    static constexpr uint32_t constants = UINT32_MAX;

    static Tie tie_of(const Value& value) {
        return value.number.is_constant() ? Tie{constants}.plus(signed_low(value.number)) : value.tie;
    }

    /// Each makes the group that is numbered one more than its index.
    struct Pairing {
        uint32_t ours;
        uint32_t theirs;
        int32_t gap;
        bool operator==(const Pairing&) const = default;
    };

    std::array<Pairing, 32> pairings_;  ///< Only the first `count_` are set, since every join makes one of these.
    uint32_t count_ = 1;
};

bool same_kinds(const State& a, const State& b, SlotSet slots) {
    for (size_t depth = a.frames.size(); depth-- > 0; slots = ~SlotSet{0}) {
        const CallFrame &ours = a.frames[depth], &theirs = b.frames[depth];
        if (!std::ranges::equal(ours.registers, theirs.registers, &Value::same_kind) ||
            !ours.stack.same_pointers(theirs.stack, slots))
            return false;
    }
    return a.debts == b.debts;
}

/// Whether one of the registers is zero in one state, and not in the other.
bool told_apart(const State& a, const State& b, RegisterSet registers) {
    const auto is_flag = [](const Value& one, const Value& other) {
        return one.is_zero() && other.number.range.low > 0;
    };
    for (uint8_t reg = 0; reg < register_count; ++reg)
        if (registers[reg] && (is_flag(a[Reg{reg}], b[Reg{reg}]) || is_flag(b[Reg{reg}], a[Reg{reg}]))) return true;
    return false;
}

/// Roughly how much a join of the two would lose.
unsigned distance(const State& a, const State& b, SlotSet slots) {
    if (a.debts != b.debts) return UINT32_MAX;
    unsigned lost = (same_kinds(a, b, slots) ? 0 : 100) + (a.sizes == b.sizes ? 0 : 4);
    for (uint8_t reg = 0; !a.frames.empty() && reg < register_count; ++reg)
        lost += a[Reg{reg}].number != b[Reg{reg}].number;
    return lost;
}

/// Makes room, so that keeping paths apart does not force a join of kinds that would otherwise have stayed apart.
bool join_two_alike(std::vector<State>& states, SlotSet slots) {
    for (auto later = states.begin(); later != states.end(); ++later)
        for (State& earlier : std::span(states.begin(), later)) {
            if (!same_kinds(earlier, *later, slots)) continue;
            earlier.join(*later);
            states.erase(later);
            return true;
        }
    return false;
}

}  // namespace

int64_t PacketSizes::room_of(const Value& pointer) const {
    const int64_t by_offset = (pointer.type == Type::packet ? direct : meta) - signed_high(pointer.number);
    return pointer.room == Value::no_room ? by_offset : std::max<int64_t>(pointer.room, by_offset);
}

void State::forget(RegisterSet registers) {
    for (unsigned reg = 0; reg < frame_pointer; ++reg)
        if (Value& value = frames.back().registers[reg]; registers[reg] && value.type != Type::unset) value = {};
}

const Value& State::tied(Value& value) {
    if (value.tie.group == 0 && !value.number.is_constant()) value.tie = {++tie_groups};
    return value;
}

size_t State::size() const {
    size_t values = 0;
    for (const CallFrame& frame : frames) values += register_count + frame.stack.cell_count();
    return values;
}

template <class Finish>
void State::merge(const State& other, Finish finish) {
    TieJoiner ties;
    const auto combine = [&](Value& ours, const Value& theirs) {
        if (!ours.is_usable() || (ours.tie.group == 0 && !ours.is_in_packet() && ours == theirs)) return;
        Value both = weir::join(ours, theirs);
        if (both.is_usable()) both.tie = ties.join(ours, theirs);
        if (both.is_in_packet())
            both.room = std::max<int64_t>(std::min(sizes.room_of(ours), other.sizes.room_of(theirs)), Value::no_room);
        ours = finish(ours, both);
    };
    for (size_t depth = 0; CallFrame & frame : frames) {
        const CallFrame& theirs = other.frames[depth++];
        for (unsigned reg = 0; reg < register_count; ++reg) combine(frame.registers[reg], theirs.registers[reg]);
        frame.stack.join(theirs.stack, combine);
    }
    for (size_t loop = 0; loop < marks.size(); ++loop) combine(marks[loop], other.marks[loop]);
    tie_groups = ties.groups();
    cost = std::max(cost, other.cost);

    history.joined = true;
    if (history.turns != other.history.turns) history.turns = {};
    if (other.sizes.direct < sizes.direct) history.length_check = other.history.length_check;
    sizes = {std::min(sizes.direct, other.sizes.direct), std::min(sizes.meta, other.sizes.meta),
             std::min(sizes.loadable, other.sizes.loadable)};
}

void State::join(const State& other) {
    merge(other, [](const Value&, const Value& both) { return both; });
}

void State::widen(const State& other) { merge(other, weir::widen); }

bool StateSet::add(State&& state, const Rule& rule) {
    State* partner = alike(state, rule);
    if (!partner && states_.size() < max_apart) {
        states_.push_back(std::move(state));
        return true;
    }
    if (!partner)
        partner = &*std::ranges::min_element(states_, {},
                                             [&](const State& known) { return distance(known, state, rule.slots); });
    if (rule.all && !same_kinds(*partner, state, rule.slots) && join_two_alike(states_, rule.slots)) {
        states_.push_back(std::move(state));
        return true;
    }
    if (partner->debts != state.debts) return false;
    partner->join(state);
    return true;
}

State* StateSet::alike(const State& state, const Rule& rule) {
    const auto found = std::ranges::find_if(states_, [&](const State& known) {
        return rule.all ? known.knows_the_same(state)
                        : !told_apart(known, state, rule.tested) && same_kinds(known, state, rule.slots);
    });
    return found == states_.end() ? nullptr : &*found;
}

size_t StateSet::size() const {
    size_t values = 0;
    for (const State& state : states_) values += state.size();
    return values;
}

}  // namespace weir
