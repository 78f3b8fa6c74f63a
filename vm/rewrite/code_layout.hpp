// The new code of an edited program, as it is laid down.
#pragma once

#include <map>

#include "vm/rewrite/snippet.hpp"

namespace weir {

/// Until `finish`, a jump's target is a label, and a call's or a callback's is the old place of its function.
class CodeLayout {
public:
    explicit CodeLayout(const Program& original);

    void start_function(Pc old_first) { entries_[old_first] = code_.size(); }
    void bind(Pc label);

    /// Adds what stands for the original's instruction at `pc`, and so is charged as that would be.
    void lay_own(const Instruction& instruction, Pc pc);
    /// Adds code for the sake of that instruction. If it `stands_for_it`, its first does so.
    void lay(const Snippet& snippet, Pc pc, bool stands_for_it = false);

    /// Throws a `Refusal` if its jumps cannot be brought within reach.
    Program finish(std::shared_ptr<const Maps> maps);

private:
    const Program& original_;
    Code code_;
    std::vector<Origin> origins_;
    std::vector<Pc> places_;  ///< By label.
    std::map<Pc, Pc> entries_;
};

}  // namespace weir
