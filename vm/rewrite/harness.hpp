// What guards need at run time: values that every function can reach, and a way to end the run from anywhere.
//
// The values lie in the first function's stack, so that runs on several CPUs, or nested on one, never share them. A
// function that needs them is handed a link to its caller's stack in place of its last argument, and finds there both
// that argument and the way to the first function's stack.
#pragma once

#include <set>

#include "vm/rewrite/editor.hpp"
#include "vm/rewrite/ledger.hpp"

namespace weir {

class Harness {
public:
    Harness(Editor& editor, Ledger& ledger) : editor_(editor), ledger_(ledger) {}

    /// Where code at `pc` finds what `Editor::reserve` gave in function 0. It may add code that sets `through`.
    Address reach(Snippet& code, Pc pc, Address in_first_function, Reg through);
    void load(Snippet& code, Pc pc, Reg dst, Address in_first_function) {
        code.load(dst, reach(code, pc, in_first_function, dst));
    }
    void load_context(Snippet& code, Pc pc, Reg dst);

    /// A label that ends the run from the state before `pc`. It counts a stop at that line, gives back any lock, record
    /// or socket, and returns the neutral verdict.
    Pc stop_at(Pc pc) { return stop_at(pc, pc); }
    /// The same, but it is counted at the line of `blamed`.
    Pc stop_at(Pc pc, Pc blamed);

    /// Call it once, after all the other edits.
    Program finish();

private:
    struct Link {
        Address root;
        Address argument;
    };

    const Link& link_of(size_t function);
    void give_back_references(Snippet& code, Pc pc);
    bool is_held_round_callback(uint32_t identity, Pc pc) const;
    void give_back(Snippet& code, Pc pc, Address slot, bool is_sure, int32_t helper);
    void unwind(Snippet& code, Pc pc);
    void remember_debts(Pc pc);
    std::vector<size_t> callees(Pc pc) const;
    /// Adds to a set of functions all those that call them.
    void add_callers(std::set<size_t>& functions) const;
    void link_calls();
    void hand_over_link(Pc pc, Reg reg);
    void take_link(size_t function, Reg reg);
    Address slot(std::optional<Address>& known);

    Editor& editor_;
    Ledger& ledger_;
    std::map<size_t, Link> links_;
    std::set<size_t> stopping_;  ///< The functions that may end the run.
    std::map<std::pair<Pc, Pc>, Pc> stops_;
    std::optional<Address> context_, stopped_, lock_;
    std::map<uint32_t, std::optional<Address>> references_;  ///< By identity.
};

}  // namespace weir
