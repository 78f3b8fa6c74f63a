#include "vm/rewrite/code_layout.hpp"

#include <stdexcept>
#include <utility>

#include "vm/rewrite/islands.hpp"

namespace weir {
namespace {

constexpr Pc unbound = UINT32_MAX;

}  // namespace

CodeLayout::CodeLayout(const Program& original) : original_(original), places_(original.slots.size(), unbound) {
    code_.reserve(2 * original.slots.size());
    origins_.reserve(code_.capacity());
}

void CodeLayout::bind(Pc label) {
    if (label >= places_.size()) places_.resize(2 * size_t{label}, unbound);
    places_[label] = code_.size();
}

void CodeLayout::lay_own(const Instruction& instruction, Pc pc) {
    code_.push_back(instruction);
    origins_.push_back(original_.origin(pc));
}

void CodeLayout::lay(const Snippet& snippet, Pc pc, bool stands_for_it) {
    for (const Snippet::Item& item : snippet.items()) {
        if (const auto* label = std::get_if<Snippet::Label>(&item)) {
            bind(label->name);
        } else {
            lay_own(std::get<Instruction>(item), pc);
            origins_.back().is_added |= !std::exchange(stands_for_it, false);
        }
    }
}

Program CodeLayout::finish(std::shared_ptr<const Maps> maps) {
    for (Pc pc = 0; pc < code_.size(); ++pc) {
        if (LoadImmediate* load = callback_load(code_[pc])) load->value = Pc{entries_.at(load->value) - pc - 1};
        Pc* target = target_of(code_[pc]);
        if (!target) continue;
        *target = std::holds_alternative<CallLocal>(code_[pc]) ? entries_.at(*target) : places_.at(*target);
        if (*target == unbound) throw std::out_of_range("a rewrite jumps to a label that it has not bound");
    }
    shorten_jumps(code_, origins_);
    return {.name = original_.name,
            .hook = original_.hook,
            .slots = encode(code_),
            .origins = std::move(origins_),
            .memory_size = original_.memory_size,
            .maps = std::move(maps),
            .sources = original_.sources};
}

}  // namespace weir
