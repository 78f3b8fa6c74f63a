#include "vm/rewrite/islands.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "vm/verify/flows.hpp"

namespace weir {
namespace {

/// Linux adds instructions of its own as it loads a program, so this leaves it room.
constexpr int64_t longest_jump = 24'000;
constexpr Pc island_spacing = 4096;

/// Null unless it is a jump or a branch with a 16-bit distance.
const Pc* near_target(const Instruction& instruction) {
    const auto* jump = std::get_if<Jump>(&instruction);
    return (jump && jump->far) || std::holds_alternative<CallLocal>(instruction) ? nullptr : target_of(instruction);
}

bool has_long_jump(const Code& code) {
    for (Pc pc = 0; pc < code.size(); ++pc)
        if (const Pc* target = near_target(code[pc]); target && std::abs(int64_t{*target} - pc) > longest_jump)
            return true;
    return false;
}

/// The code falls into stretches, and each but the first may have an island before it. Positions are those of the old
/// code, unless they come from `moved` or `next_hop`.
class IslandBuilder {
public:
    IslandBuilder(const Code& code, const std::vector<Origin>& origins) : code_(code), origins_(origins) {
        for (Pc pc = 0; pc < code.size(); pc += island_spacing) {
            // These two must follow their neighbours directly.
            if (std::holds_alternative<Filler>(code[pc]) || is_marked_read(code, pc)) --pc;
            stretches_.push_back({.first = pc});
        }
        for (Pc pc = 0; pc < code.size(); ++pc)
            if (const Pc* target = near_target(code[pc])) book_passage(pc, *target);
        Pc added = 0;
        for (Stretch& stretch : stretches_) {
            added += needs_bridge(stretch);
            for (auto& [target, hop] : stretch.island) hop.place = stretch.first + added++;
            stretch.shift = added;
        }
    }

    std::pair<Code, std::vector<Origin>> build() {
        for (size_t index = 0; index < stretches_.size(); ++index) {
            lay_island(index);
            const Pc end = index + 1 < stretches_.size() ? stretches_[index + 1].first : code_.size();
            for (Pc pc = stretches_[index].first; pc < end; ++pc) lay(relocated(pc), pc, false);
        }
        return {std::move(new_code_), std::move(new_origins_)};
    }

private:
    struct Hop {
        Pc traveller;  ///< The first jump that uses it.
        Pc place = 0;
    };
    struct Stretch {
        Pc first;
        std::map<Pc, Hop> island;  ///< By the target that each leads to in the end.
        Pc shift = 0;              ///< What all the islands up to here have added.
    };

    size_t stretch_of(Pc pc) const {
        return std::ranges::upper_bound(stretches_, pc, {}, &Stretch::first) - stretches_.begin() - 1;
    }
    Pc moved(Pc pc) const { return pc + stretches_[stretch_of(pc)].shift; }

    /// The island to go to from a stretch or the island before it, or nothing if the target is near enough. It lies
    /// between the two, and so in their function.
    std::optional<size_t> island_towards(size_t from, Pc target) const {
        const size_t to = stretch_of(target);
        if (to > from + 1) return from + 1;
        if (to + 1 < from) return from - 1;
        return std::nullopt;
    }

    void book_passage(Pc pc, Pc target) {
        for (auto next = island_towards(stretch_of(pc), target); next; next = island_towards(*next, target))
            if (!stretches_[*next].island.try_emplace(target, Hop{pc}).second) break;
    }

    Pc next_hop(size_t from, Pc target) const {
        const std::optional<size_t> next = island_towards(from, target);
        return next ? stretches_[*next].island.at(target).place : moved(target);
    }

    /// Whether control would otherwise fall into its island.
    bool needs_bridge(const Stretch& stretch) const {
        return !stretch.island.empty() && can_fall_through(code_[stretch.first - 1]);
    }

    void lay_island(size_t index) {
        const Stretch& stretch = stretches_[index];
        if (needs_bridge(stretch)) lay(Jump{moved(stretch.first)}, stretch.first, true);
        for (const auto& [target, hop] : stretch.island) lay(Jump{next_hop(index, target)}, hop.traveller, true);
    }

    Instruction relocated(Pc pc) const {
        Instruction instruction = code_[pc];
        if (LoadImmediate* load = callback_load(instruction))
            load->value = Pc{moved(callback_of(*load, pc)) - moved(pc) - 1};
        if (Pc* target = target_of(instruction))
            *target = near_target(instruction) ? next_hop(stretch_of(pc), *target) : moved(*target);
        return instruction;
    }

    void lay(const Instruction& instruction, Pc beside, bool is_added) {
        if (const Pc* target = near_target(instruction); target && !in_reach(new_code_.size(), *target))
            throw Refusal{origins_[beside], "with weir's guards in place, too many long jumps pass this point",
                          "split the function", Refusal::Kind::unsupported};
        new_code_.push_back(instruction);
        new_origins_.push_back(origins_[beside]);
        new_origins_.back().is_added |= is_added;
    }

    const Code& code_;
    const std::vector<Origin>& origins_;
    std::vector<Stretch> stretches_;
    Code new_code_;
    std::vector<Origin> new_origins_;
};

}  // namespace

void shorten_jumps(Code& code, std::vector<Origin>& origins) {
    if (has_long_jump(code)) std::tie(code, origins) = IslandBuilder(code, origins).build();
}

}  // namespace weir
