#pragma once

#include "user/filter/code/reader.hpp"
#include "user/filter/logic/decisions.hpp"
#include "user/filter/logic/meaning.hpp"

namespace weir::filter {

/// Writes the code of decisions, and of the terms that they compare.
class TestWriter {
public:
    using Label = Writer::Label;

    TestWriter(Writer& out, Reader& reader, Meaning& meaning)
        : out_(out), reader_(reader), meaning_(meaning), logic_(meaning.logic) {}

    /// The code is shortest if `selected` comes next.
    void write(const Decisions& decisions, Label selected, Label rejected);
    /// Into r0. It spares r6 to r9, and the first `depth` operands on the stack.
    void evaluate(TermId id, uint32_t depth = 0);

private:
    /// With the left side in r0, and keeping it there.
    bool is_left_to_load(const Decisions::Step& step, const Decisions& decisions);
    void compare(const Formula& test, Label yes, Label no, bool yes_is_next);
    void look_up_key(const Formula& test, Label yes, Label no);
    void operate(const Term& term, uint32_t depth);
    /// With the left operand in r0, and keeping it there.
    Operand right_operand(TermId id, uint32_t depth);
    /// Does nothing, and says so, unless the term can be had without r0.
    bool fetch(Reg dst, const Term& term);
    Reader::Place place_of(const Term& load, uint32_t depth);
    void load_tag(uint32_t position);

    Writer& out_;
    Reader& reader_;
    Meaning& meaning_;
    const Logic& logic_;
};

}  // namespace weir::filter
