#include "tools/fuzz/oracle/containment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/fuzz/finding.hpp"
#include "vm/isa/semantics.hpp"

namespace weir::fuzz {
namespace {

/// Holds one state against one moment, and stops at the first claim that is false.
class Comparer {
public:
    explicit Comparer(const Moment& moment)
        : moment_(moment),
          direct_(moment.context.data_end - moment.context.packet.data),
          meta_(moment.context.packet.data - moment.context.data_meta) {
        tied_[0] = {{Tie::packet_length}, static_cast<uint64_t>(direct_)};
    }

    bool holds(const State& state) {
        const auto frames = moment_.shadow.frames();
        if (!std::ranges::equal(state.frames, frames, {}, &CallFrame::function, &ShadowFrame::function))
            return fails("its chain of calls");
        if (state.sizes.direct > direct_ || state.sizes.meta > meta_ ||
            state.sizes.loadable > moment_.context.packet.captured)
            return fails("the packet's size");
        // A callback's cost is counted from the start of its round.
        if (state.cost < moment_.steps && std::ranges::none_of(frames, &ShadowFrame::is_callback))
            return fails("the cost so far");
        for (size_t depth = 0; depth < frames.size(); ++depth)
            if (!holds_of_frame(state.frames[depth], frames[depth])) return false;
        return true;
    }

    std::string objection() const {
        if (!value_) return fmt::format("it is wrong about {}", mistake_);
        const auto& [bits, range, biased] = value_->number;
        return fmt::format(
            "it is wrong about {} of {}{}, which is {:#x}: it has {}, bits {:#x}/{:#x}, {:#x} to {:#x}, room {}, tie "
            "({} << {}) + {}",
            mistake_, place_ < 0 ? "the stack at " : "r", place_, word_, describe(*value_), bits.ones, bits.unknown,
            range.low, range.high, value_->room, value_->tie.group, value_->tie.shift, value_->tie.delta);
    }

private:
    bool fails(std::string_view mistake) {
        mistake_ = mistake;
        return false;
    }

    bool holds_of_frame(const CallFrame& known, const ShadowFrame& real) {
        for (unsigned reg = 0; reg < register_count; ++reg) {
            const Value& value = known.registers[reg];
            if (value.is_usable() && !holds_at(reg, value, real.tags[reg], real.registers[reg])) return false;
        }
        if (known.stack.cell_count() == 0) return true;
        return std::ranges::all_of(real.stores, [&](const Extent& extent) {
            const Value* value = known.stack.stored_at(extent);
            if (!value || !value->is_usable() || known.stack.stored_at({extent.begin, extent.end + 1})) return true;
            const size_t size = extent.end - extent.begin;
            uint64_t word = 0;
            std::memcpy(&word, moment_.addresses.readable(real.tags[frame_pointer].base + extent.begin, size), size);
            return holds_at(extent.begin, *value, real.tag_at(extent.begin, size), word);
        });
    }

    bool holds_at(int64_t place, const Value& value, const Tag& tag, uint64_t word) {
        place_ = place;
        value_ = &value;
        word_ = word;
        if (value.maybe_null && tag.is_number() && word == 0) return holds_identity(value.identity, 0);
        if (value.type != tag.type) return fails("the kind");
        if (tag.type == Type::packet_low) return true;
        const uint64_t number = word - tag.base;
        if (!value.number.contains(number)) return fails(tag.is_number() ? "the value" : "the offset");
        if (!holds_tie(value.tie, number)) return fails("the tie");
        if (tag.is_number()) return true;
        if (value.subject != tag.subject && !value.is_member) return fails("the region");
        const AddressSpace::Loan* loan = moment_.addresses.loan_at(tag.base);
        if (loan && loan->kind == AddressSpace::Loan::Kind::withdrawn) return fails("the lifetime");
        const int64_t room = (tag.type == Type::packet ? direct_ : meta_) - static_cast<int64_t>(number);
        if (value.is_in_packet() && value.room != Value::no_room && value.room > room) return fails("the room");
        // A global variable and its map share an identity, and nothing compares the two.
        return tag.type == Type::map && !value.is_member ? true : holds_identity(value.identity, tag.base);
    }

    /// Each group's base is known from the member with the least shift, so far.
    bool holds_tie(const Tie& tie, uint64_t number) {
        if (tie.group == 0) return true;
        Tied ours{tie, number - tie.delta};
        const auto end = tied_.begin() + tied_count_;
        const auto known = std::find_if(tied_.begin(), end, [&](const Tied& t) { return t.tie.group == tie.group; });
        if (known == end) {
            if (tied_count_ < tied_.size()) tied_[tied_count_++] = ours;
            return true;
        }
        if (ours.tie.shift < known->tie.shift) std::swap(ours, *known);
        return known->shifted_base << (ours.tie.shift - known->tie.shift) == ours.shifted_base;
    }

    bool holds_identity(uint32_t identity, uint64_t base) {
        if (identity == 0) return true;
        const auto end = named_.begin() + named_count_;
        const auto known = std::ranges::find(named_.begin(), end, identity, &Named::identity);
        if (known != end) return known->base == base || fails("the identity");
        if (named_count_ < named_.size()) named_[named_count_++] = {identity, base};
        return true;
    }

    struct Tied {
        Tie tie;
        uint64_t shifted_base;
    };
    struct Named {
        uint32_t identity;
        uint64_t base;
    };

    const Moment& moment_;
    const int64_t direct_;
    const int64_t meta_;
    std::array<Tied, 16> tied_;
    size_t tied_count_ = 1;
    std::array<Named, 16> named_;
    size_t named_count_ = 0;

    std::string_view mistake_;
    const Value* value_ = nullptr;
    int64_t place_ = 0;  ///< A register's number, or an offset from r10.
    uint64_t word_ = 0;
};

class FactChecker {
public:
    FactChecker(const Facts& facts, Pc pc, const Shadow& shadow)
        : facts_(facts), fact_(facts.at[pc]), shadow_(shadow) {}

    void operator()(const Alu& in) const {
        operand(in.src, in.width);
        if (reads_destination(in.op)) operand(in.dst, in.width);
    }

    void operator()(const Branch& in) const {
        const bool jumps = holds(in.condition, in.width, operand(in.left, in.width), operand(in.right, in.width));
        require(jumps ? fact_.jumps : fact_.falls_through, "a branch goes the way that was thought dead");
    }

    void operator()(const Load& in) const { place(in.from); }
    void operator()(const Atomic& in) const { place(in.at); }

    void operator()(const Store& in) const {
        place(in.to);
        const Tag& pointer = shadow_.tag(in.to.base);
        require(facts_.changes_packet || (!pointer.is_of_packet() && pointer.type != Type::context),
                "it changes the packet, and was thought not to");
    }

    void operator()(const CallHelper& in) const {
        const Helper& helper = shadow_.helper_of(in);
        require(fact_.place.offset == static_cast<int32_t>(helper.number), "it calls another helper");
        require(facts_.changes_packet || !(helper.traits & (Helper::moves_packet | Helper::changes_packet)),
                "a helper changes the packet, and none was thought to");
        const auto map = std::ranges::find(helper.arguments, Helper::Argument::map) - helper.arguments.begin();
        require(!fact_.map || fact_.map == shadow_.tag(static_cast<Reg>(r1 + map)).subject, "it passes another map");
    }

    void operator()(const auto&) const {}

private:
    uint64_t operand(Operand source, Width width) const {
        const uint64_t word = source.reg ? shadow_.word(*source.reg) : zero_extend(source.imm, bits_in(width) / 8);
        require(word <= fact_.largest_operand, "an operand is larger than was thought");
        return word;
    }

    void place(Address address) const {
        const Tag& pointer = shadow_.tag(address.base);
        require(fact_.place.type == Type::mixed || fact_.place.type == pointer.type, "it touches another region");
        if (!fact_.place.offset) return;
        const bool is_callers = pointer.type == Type::stack && pointer.base != shadow_.word(frame_pointer);
        require(!is_callers && *fact_.place.offset == shadow_.offset(address), "it touches another offset");
    }

    const Facts& facts_;
    const Fact& fact_;
    const Shadow& shadow_;
};

}  // namespace

bool contains(const State& state, const Moment& moment) { return Comparer(moment).holds(state); }

std::string objection(const State& state, const Moment& moment) {
    Comparer comparer(moment);
    return comparer.holds(state) ? "none" : comparer.objection();
}

void check_facts(const Verified& program, Pc pc, const Moment& moment) {
    const Fact& fact = program.facts().at[pc];
    require(fact.reached, "it was thought never to run");
    require(fact.packet_bytes <= moment.context.packet.captured, "the packet is shorter than was thought");
    std::visit(FactChecker(program.facts(), pc, moment.shadow), program.code()[pc]);
}

}  // namespace weir::fuzz
