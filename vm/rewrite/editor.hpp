// Adds code to a program, keeping its jumps, calls and origins right.
#pragma once

#include <map>

#include "vm/rewrite/snippet.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

class CodeLayout;

/// A program, and what an analysis found in it.
struct Original {
    const Program& program;
    const Code& code;
    const FlowGraph& graph;
    const Facts& facts;
    const Survey& survey;

    static Original of(const Surveyed& surveyed) {
        const Verified& verified = surveyed.verified;
        return {verified.program(), verified.code(), verified.graph(), verified.facts(), surveyed.survey};
    }
};

/// It leaves out the code that the analysis never reached, since nothing is known there to guard it by.
class Editor {
public:
    explicit Editor(const Original& original);

    const Original& original() const { return original_; }
    size_t function_at(Pc pc) const { return original_.graph.function_at(pc); }
    /// The instructions that can run, in order.
    const std::vector<Pc>& reached() const { return reached_; }

    /// Runs once in each call, before all else.
    Snippet& on_entry(size_t function) { return entries_[function]; }
    void clear_on_entry(size_t function, SlotSet slots);
    /// Jumps to the instruction lead here.
    Snippet& before(Pc pc) { return edit_of(pc).before; }
    /// Its first instruction stands for the one that it replaces, and the rest count as added.
    Snippet& instead_of(Pc pc) { return edit_of(pc).instead; }
    /// Runs when control falls through.
    Snippet& after(Pc pc) { return edit_of(pc).after; }
    /// Runs when a branch or a jump is taken.
    Snippet& when_taken(Pc pc) { return edit_of(pc).taken; }
    /// Goes at the end of the function, so it must start with a label and not fall through.
    Snippet& aside(Pc pc) { return edit_of(pc).aside; }

    Pc new_label() { return next_label_++; }

    /// Stack that the program never touches, aligned to 8 bytes.
    Address reserve(size_t function, uint32_t bytes);
    /// The same, but shared by all who ask for it by that name, so it holds nothing beyond one instruction's edits.
    Address scratch(Pc pc, std::string_view name, uint32_t bytes = 8);

    /// The registers whose values may still be read.
    RegisterSet live_before(Pc pc) const { return live_[pc]; }
    RegisterSet live_after(Pc pc) const;
    /// Within the edits of one instruction.
    Snippet saving(Pc pc, RegisterSet registers);
    Snippet restoring(Pc pc, RegisterSet registers);
    /// A register from r0 to r9 that is not to be avoided, and if possible is not in `live`.
    static Reg spare(RegisterSet live, RegisterSet avoided = {});

    [[noreturn]] void unsupported(Pc pc, std::string cause, std::string remedy = {}) const;

    /// Throws a `Refusal` if its jumps cannot be brought within reach.
    Program finish(std::shared_ptr<const Maps> maps);

private:
    struct Edit {
        Snippet before, instead, after, taken, aside;
    };

    void find_live_registers();
    Edit& edit_of(Pc pc);
    Address saved_register(Pc pc, size_t index);
    void lay_edited(CodeLayout& layout, Pc pc, Edit& edit);
    /// The instruction, with what is dead about it taken out and its taken edge rerouted.
    void lay_kept(CodeLayout& layout, Pc pc, Edit& edit);
    bool is_dead_end(Pc pc) const;

    Original original_;
    std::vector<Pc> reached_;
    std::vector<RegisterSet> live_;
    std::vector<std::unique_ptr<Edit>> edits_;  ///< By `Pc`. Most have none.
    std::vector<Snippet> entries_;
    std::vector<int32_t> frame_sizes_;
    std::map<std::tuple<size_t, std::string, uint32_t>, Address> scratch_;
    std::vector<std::vector<Address>> saved_registers_;  ///< For each function.
    Pc next_label_;
};

constexpr RegisterSet only(Reg reg) { return 1U << reg; }
/// Those that a call does not preserve.
constexpr RegisterSet call_registers = 0b000'0011'1111;

}  // namespace weir
