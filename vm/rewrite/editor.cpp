#include "vm/rewrite/editor.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "vm/isa/assembly.hpp"

namespace weir {

/// The new code, as it is laid down.
class Editor::Layout {
public:
    explicit Layout(const Original& original) : original_(original) {}

    void start_function(Pc old_first) { entries_[old_first] = code_.size(); }
    void bind(Pc label) { places_[label] = code_.size(); }

    void lay(const Snippet& snippet, Pc beside, bool stands_for_it = false) {
        for (const Snippet::Item& item : snippet.items()) {
            if (const auto* label = std::get_if<Snippet::Label>(&item)) {
                bind(label->name);
                continue;
            }
            code_.push_back(std::get<Instruction>(item));
            origins_.push_back(original_.program.origin(beside));
            origins_.back().is_added |= !std::exchange(stands_for_it, false);
        }
    }

    Program finish(std::shared_ptr<const Maps> maps) {
        for (Pc pc = 0; pc < code_.size(); ++pc) resolve(pc);
        Program program = original_.program;
        program.slots = encode(code_);
        program.origins = std::move(origins_);
        program.maps = std::move(maps);
        return program;
    }

private:
    /// Until now, the address of a callback has been its old place.
    void resolve(Pc pc) {
        Instruction& instruction = code_[pc];
        if (auto* load = std::get_if<LoadImmediate>(&instruction); load && load->source == LoadImmediate::Source::code)
            load->value = Pc{entries_.at(load->value) - pc - 1};
        Pc* target = target_of(instruction);
        if (!target) return;
        const bool calls = std::holds_alternative<CallLocal>(instruction);
        *target = (calls ? entries_ : places_).at(*target);
        const auto* jump = std::get_if<Jump>(&instruction);
        if (!calls && !(jump && jump->far) && !in_reach(pc, *target))
            throw Refusal{origins_[pc], "with weir's guards in place, this jump is over 32,767 instructions long",
                          "split the function", Refusal::Kind::unsupported};
    }

    const Original& original_;
    Code code_;
    std::vector<Origin> origins_;
    std::map<Pc, Pc> places_;
    std::map<Pc, Pc> entries_;
};

Editor::Editor(const Original& original)
    : original_(original),
      live_(original.code.size()),
      entries_(original.graph.functions.size()),
      frame_sizes_(original.facts.frame_sizes.begin(), original.facts.frame_sizes.end()),
      next_label_(original.code.size()) {
    for (Pc pc = 0; pc < original.code.size(); ++pc)
        if (original.facts.at[pc].reached && !std::holds_alternative<Filler>(original.code[pc])) reached_.push_back(pc);
    find_live_registers();
}

/// A call is taken to read every argument, and an exit r0, but neither can need a register that is not always set.
void Editor::find_live_registers() {
    for (bool grew = true; std::exchange(grew, false);) {
        for (const Block& block : original_.graph.blocks | std::views::reverse) {
            for (Pc pc = block.last + 1; pc-- > block.first;) {
                if (!original_.facts.at[pc].reached) continue;
                const Instruction& instruction = original_.code[pc];
                RegisterSet later = live_after(pc);
                if (pc == block.last && block.target != no_block) later |= live_[*target_of(instruction)];
                const RegisterUse use = use_by(instruction);
                const RegisterSet live = (later & ~use.written) | (use.read & original_.survey.always_set(pc));
                grew |= std::exchange(live_[pc], live) != live;
            }
        }
    }
}

RegisterSet Editor::live_after(Pc pc) const {
    const Instruction& instruction = original_.code[pc];
    return std::holds_alternative<Jump>(instruction) || std::holds_alternative<Exit>(instruction) ? 0 : live_[pc + 1];
}

Snippet Editor::assembled(std::string_view text) {
    Code code = assemble(fmt::format("{}\nexit", text)).code;
    const Pc first = std::exchange(next_label_, next_label_ + code.size());
    code.pop_back();
    Snippet snippet;
    for (Pc label = first; Instruction & instruction : code) {
        if (Pc* target = target_of(instruction)) *target += first;
        snippet.bind(label++);
        if (!std::holds_alternative<Filler>(instruction)) snippet.add(instruction);
    }
    return snippet.bind(next_label_ - 1);
}

Address Editor::reserve(size_t function, uint32_t bytes) {
    int32_t& size = frame_sizes_[function];
    // Whole slots, since a rewrite may clear the whole of one.
    const auto in_slots = [](int64_t count) { return (count + 7) / 8 * 8; };
    size = std::min<int64_t>(in_slots(size) + in_slots(bytes), INT16_MAX);
    if (size > stack_size)
        unsupported(original_.graph.functions[function].first, "this function leaves weir's guards too little stack",
                    "keep large buffers in a per-CPU array");
    return {frame_pointer, static_cast<int16_t>(-size)};
}

Address Editor::scratch(Pc pc, std::string_view name, uint32_t bytes) {
    const std::tuple key{function_at(pc), std::string(name), bytes};
    const auto found = scratch_.find(key);
    return found != scratch_.end() ? found->second : scratch_[key] = reserve(function_at(pc), bytes);
}

Snippet Editor::saving(Pc pc, RegisterSet registers) {
    Snippet snippet;
    for (uint8_t reg = 0, count = 0; reg < frame_pointer; ++reg)
        if (registers[reg]) snippet.store(scratch(pc, std::to_string(count++)), Reg{reg});
    return snippet;
}

Snippet Editor::restoring(Pc pc, RegisterSet registers) {
    Snippet snippet;
    for (uint8_t reg = 0, count = 0; reg < frame_pointer; ++reg)
        if (registers[reg]) snippet.load(Reg{reg}, scratch(pc, std::to_string(count++)));
    return snippet;
}

Reg Editor::spare(RegisterSet live, RegisterSet avoided) {
    for (const RegisterSet taken : {live | avoided, avoided})
        for (uint8_t reg = 0; reg < frame_pointer; ++reg)
            if (!taken[reg]) return Reg{reg};
    std::abort();
}

void Editor::unsupported(Pc pc, std::string cause, std::string remedy) const {
    throw Refusal{original_.program.origin(pc), std::move(cause), std::move(remedy), Refusal::Kind::unsupported};
}

Snippet Editor::kept(Pc pc, Edit& edit) {
    Instruction instruction = original_.code[pc];
    const Fact& fact = original_.facts.at[pc];
    if (const auto* branch = std::get_if<Branch>(&instruction); branch && !(fact.jumps && fact.falls_through)) {
        if (const Pc next = new_label(); !fact.jumps) return Snippet().jump(next).bind(next);
        instruction = Jump{branch->target};
    }
    if (auto* load = std::get_if<LoadImmediate>(&instruction); load && load->source == LoadImmediate::Source::code) {
        const Pc callback = callback_of(*load, pc);
        *load = original_.facts.at[callback].reached ? LoadImmediate{load->dst, callback, load->source}
                                                     : LoadImmediate{load->dst, 0};
    }
    if (edit.taken.is_empty()) return Snippet().add(instruction);
    if (std::holds_alternative<Jump>(instruction)) return edit.taken.add(instruction);
    const Pc detour = new_label();
    edit.aside.bind(detour).add(edit.taken).jump(std::exchange(*target_of(instruction), detour));
    return Snippet().add(instruction);
}

/// Whether control would fall off it, though no run can: the analysis came here, and then found that it could not have.
bool Editor::is_dead_end(Pc pc) const {
    const Instruction& instruction = original_.code[pc];
    const Fact& fact = original_.facts.at[pc];
    if (std::holds_alternative<Branch>(instruction)) return !fact.jumps && !fact.falls_through;
    return !std::holds_alternative<Jump>(instruction) && !std::holds_alternative<Exit>(instruction) &&
           !original_.facts.at[pc + 1].reached;
}

Program Editor::finish(std::shared_ptr<const Maps> maps) {
    Layout layout(original_);
    for (size_t index = 0; const Function& function : original_.graph.functions) {
        const std::span code(std::ranges::lower_bound(reached_, function.first),
                             std::ranges::lower_bound(reached_, function.end));
        layout.start_function(function.first);
        if (const Snippet& entry = entries_[index++]; !code.empty()) layout.lay(entry, function.first);
        for (const Pc pc : code) {
            Edit& edit = edits_[pc];
            layout.bind(pc);
            layout.lay(edit.before, pc);
            layout.lay(edit.instead.is_empty() ? kept(pc, edit) : edit.instead, pc, true);
            if (!edit.instead.falls_through()) continue;
            layout.lay(edit.after, pc);
            if (is_dead_end(pc)) layout.lay(Snippet().exit_with(original_.program.hook->neutral_verdict), pc);
        }
        for (const Pc pc : code) layout.lay(edits_[pc].aside, pc);
    }
    return layout.finish(std::move(maps));
}

}  // namespace weir
