#include "vm/rewrite/editor.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "vm/rewrite/code_layout.hpp"

namespace weir {

Editor::Editor(const Original& original)
    : original_(original),
      live_(original.code.size()),
      edits_(original.code.size()),
      entries_(original.graph.functions.size()),
      frame_sizes_(original.facts.frame_sizes.begin(), original.facts.frame_sizes.end()),
      saved_registers_(original.graph.functions.size()),
      next_label_(original.code.size()) {
    for (Pc pc = 0; pc < original.code.size(); ++pc)
        if (original.facts.at[pc].reached && !std::holds_alternative<Filler>(original.code[pc])) reached_.push_back(pc);
    find_live_registers();
}

Editor::Edit& Editor::edit_of(Pc pc) {
    if (!edits_[pc]) edits_[pc] = std::make_unique<Edit>();
    return *edits_[pc];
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
                grew |= std::exchange(live_[pc], live) != live && original_.graph.has_loops;
            }
        }
    }
}

RegisterSet Editor::live_after(Pc pc) const { return can_fall_through(original_.code[pc]) ? live_[pc + 1] : 0; }

/// Slots beyond the function's own frame are passed over, since those are for `reserve`.
void Editor::clear_on_entry(size_t function, SlotSet slots) {
    for (int16_t offset = -8; offset + 8 > -original_.facts.frame_sizes[function]; offset -= 8)
        if (slots & slot_at(offset)) on_entry(function).store({frame_pointer, offset}, 0);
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

Address Editor::saved_register(Pc pc, size_t index) {
    std::vector<Address>& slots = saved_registers_[function_at(pc)];
    if (index == slots.size()) slots.push_back(reserve(function_at(pc), 8));
    return slots[index];
}

Snippet Editor::saving(Pc pc, RegisterSet registers) {
    Snippet snippet;
    for (uint8_t reg = 0, count = 0; reg < frame_pointer; ++reg)
        if (registers[reg]) snippet.store(saved_register(pc, count++), Reg{reg});
    return snippet;
}

Snippet Editor::restoring(Pc pc, RegisterSet registers) {
    Snippet snippet;
    for (uint8_t reg = 0, count = 0; reg < frame_pointer; ++reg)
        if (registers[reg]) snippet.load(Reg{reg}, saved_register(pc, count++));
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

void Editor::lay_kept(CodeLayout& layout, Pc pc, Edit& edit) {
    Instruction instruction = original_.code[pc];
    const Fact& fact = original_.facts.at[pc];
    if (const auto* branch = std::get_if<Branch>(&instruction); branch && !(fact.jumps && fact.falls_through)) {
        if (const Pc next = new_label(); !fact.jumps) return layout.lay(Snippet().jump(next).bind(next), pc, true);
        instruction = Jump{branch->target};
    }
    if (LoadImmediate* load = callback_load(instruction)) {
        const Pc callback = callback_of(*load, pc);
        *load = original_.facts.at[callback].reached ? LoadImmediate{load->dst, callback, load->source}
                                                     : LoadImmediate{load->dst, 0};
    }
    if (std::holds_alternative<LoadImmediate>(instruction)) return layout.lay(Snippet().add(instruction), pc, true);
    if (!edit.taken.is_empty()) {
        if (std::holds_alternative<Jump>(instruction)) return layout.lay(edit.taken.add(instruction), pc, true);
        const Pc detour = new_label();
        edit.aside.bind(detour).add(edit.taken).jump(std::exchange(*target_of(instruction), detour));
    }
    layout.lay_own(instruction, pc);
}

/// Whether control would fall off it, though no run can: the analysis came here, and then found that it could not have.
bool Editor::is_dead_end(Pc pc) const {
    const Instruction& instruction = original_.code[pc];
    const Fact& fact = original_.facts.at[pc];
    if (std::holds_alternative<Branch>(instruction)) return !fact.jumps && !fact.falls_through;
    return can_fall_through(instruction) && !original_.facts.at[pc + 1].reached;
}

void Editor::lay_edited(CodeLayout& layout, Pc pc, Edit& edit) {
    layout.bind(pc);
    layout.lay(edit.before, pc);
    edit.instead.is_empty() ? lay_kept(layout, pc, edit) : layout.lay(edit.instead, pc, true);
    if (!edit.instead.falls_through()) return;
    layout.lay(edit.after, pc);
    if (is_dead_end(pc)) layout.lay(Snippet().exit_with(original_.program.hook->neutral_verdict), pc);
}

Program Editor::finish(std::shared_ptr<const Maps> maps) {
    CodeLayout layout(original_.program);
    Edit none;
    for (size_t index = 0; const Function& function : original_.graph.functions) {
        const std::span code(std::ranges::lower_bound(reached_, function.first),
                             std::ranges::lower_bound(reached_, function.end));
        layout.start_function(function.first);
        if (const Snippet& entry = entries_[index++]; !code.empty()) layout.lay(entry, function.first);
        for (const Pc pc : code) lay_edited(layout, pc, edits_[pc] ? *edits_[pc] : none);
        for (const Pc pc : code)
            if (edits_[pc]) layout.lay(edits_[pc]->aside, pc);
    }
    return layout.finish(std::move(maps));
}

}  // namespace weir
