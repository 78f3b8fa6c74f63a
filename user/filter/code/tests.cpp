#include "user/filter/code/tests.hpp"

#include <map>

#include "user/filter/code/look_up.hpp"
#include "user/filter/code/splice.hpp"
#include "user/filter/protocols.hpp"

namespace weir::filter {
namespace {

Condition opposite_of(Condition condition) {
    return condition == Condition::eq ? Condition::ne : condition == Condition::gt ? Condition::le : Condition::sle;
}

}  // namespace

void TestWriter::write(const Decisions& decisions, Label selected, Label rejected) {
    struct Entry {
        Label label;
        std::optional<TermId> held;  ///< In r0, on every way in.
    };
    // The steps that some path has led to so far, in the order that they are written.
    std::map<Decisions::StepId, Entry, std::greater<>> entries{{Decisions::rejected, {rejected}},
                                                               {Decisions::selected, {selected}}};
    const auto label_of = [&](Decisions::StepId id, std::optional<TermId> held) {
        Entry& entry = entries.try_emplace(id, Entry{out_.label(), held}).first->second;
        if (entry.held != held) entry.held.reset();
        return entry.label;
    };
    out_.jump(label_of(decisions.first(), std::nullopt));
    while (entries.begin()->first > Decisions::selected) {
        const auto [id, entry] = *entries.begin();
        entries.erase(entries.begin());
        const Decisions::Step& step = decisions.steps()[id];
        out_.bind(entry.label);
        if (is_left_to_load(step, decisions)) {
            out_.jump(label_of(step.yes, std::nullopt));
            continue;
        }
        const Formula& test = logic_[step.test];
        const auto kept = test.kind == Formula::Kind::comparison ? std::optional(test.a) : std::nullopt;
        const Label yes = label_of(step.yes, kept), no = label_of(step.no, kept);
        if (test.kind == Formula::Kind::member) {
            look_up_key(test, yes, no);
        } else if (test.kind == Formula::Kind::routine) {
            const auto& [filter, view] = meaning_.routines[test.number];
            splice(filter, view, yes, no, out_, reader_, meaning_.source);
        } else {
            if (entry.held != test.a) evaluate(test.a);
            compare(test, yes, no, yes == entries.begin()->second.label);
        }
    }
}

/// Whether it only rejects a packet that lacks the bytes that the next step starts by loading.
bool TestWriter::is_left_to_load(const Decisions::Step& step, const Decisions& decisions) {
    if (!reader_.loads_check() || step.no != Decisions::rejected || step.yes <= Decisions::selected) return false;
    const Formula& next = logic_[decisions.steps()[step.yes].test];
    if (next.kind == Formula::Kind::routine) return false;
    Term first = logic_[next.a];
    while (first.kind == Term::Kind::operation) first = logic_[first.a];
    return first.kind == Term::Kind::load &&
           step.test == Headers(meaning_.logic, 0).has_bytes(first.a, first.number + first.size);
}

void TestWriter::compare(const Formula& test, Label yes, Label no, bool yes_is_next) {
    const Operand right = right_operand(test.b, 0);
    out_.jump_if(yes_is_next ? opposite_of(test.condition) : test.condition, r0, right, yes_is_next ? no : yes);
    out_.jump(yes_is_next ? yes : no);
}

void TestWriter::look_up_key(const Formula& test, Label yes, Label no) {
    const Set& set = meaning_.parsed.sets[test.number];
    for (unsigned word = 0; word < set.key_words; ++word) {
        if (word == 0) {
            evaluate(test.a);
        } else {
            const Reader::Place first = place_of(logic_[test.a], 0);
            reader_.load({first.base, first.offset + 4 * word}, 4);
        }
        out_.store(out_.scratch(Writer::Scratch::key, word), r0);
    }
    look_up(set, yes, no, out_);
}

void TestWriter::evaluate(TermId id, uint32_t depth) {
    const Term& term = logic_[id];
    if (fetch(r0, term)) return;
    switch (term.kind) {
    case Term::Kind::load: return reader_.load(place_of(term, depth), term.size);
    case Term::Kind::wire_load: return reader_.load_wire(place_of(term, depth), term.size);
    case Term::Kind::tag: return load_tag(term.number);
    default: return operate(term, depth);
    }
}

bool TestWriter::fetch(Reg dst, const Term& term) {
    switch (term.kind) {
    case Term::Kind::constant: out_.move(dst, bits(term.number)); return true;
    case Term::Kind::variable:
        out_.load(dst, out_.variable(term.layer, static_cast<Variable>(term.number)));
        return true;
    case Term::Kind::datum: reader_.datum(dst, static_cast<Datum>(term.number)); return true;
    default: return false;
    }
}

void TestWriter::operate(const Term& term, uint32_t depth) {
    evaluate(term.a, depth);
    const Operand right = right_operand(term.b, depth);
    if (is_division(term.op) && right == Operand(0)) return;  // The formula has abandoned the packet by then.
    if ((term.op == AluOp::lsh || term.op == AluOp::rsh) && logic_[term.b].largest > 31) {
        const Label in_range = out_.label();
        out_.jump_if(Condition::le, r1, 31, in_range);
        out_.move(r0, 0);
        out_.bind(in_range);
    }
    out_.compute(term.op, r0, right);
}

Operand TestWriter::right_operand(TermId id, uint32_t depth) {
    if (const std::optional<uint32_t> number = logic_.constant_in(id)) return bits(*number);
    if (fetch(r1, logic_[id])) return r1;
    const Address left = out_.scratch(Writer::Scratch::operand, depth);
    out_.store(left, r0);
    evaluate(id, depth + 1);
    out_.move(r1, r0);
    out_.load(r0, left);
    return r1;
}

Reader::Place TestWriter::place_of(const Term& load, uint32_t depth) {
    if (const std::optional<uint32_t> base = logic_.constant_in(load.a)) return {std::nullopt, *base + load.number};
    evaluate(load.a, depth);
    return {r0, load.number};
}

void TestWriter::load_tag(uint32_t position) {
    const Label missing = out_.label(), done = out_.label();
    reader_.try_load_pulled({std::nullopt, ETH_HLEN + tag_size * position}, 2, missing);
    out_.jump(done);
    out_.bind(missing);
    out_.move(r0, UINT16_MAX);  // No VLAN may have this number.
    out_.bind(done);
}

}  // namespace weir::filter
