#include "vm/rewrite/harness.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <utility>

#include "vm/verify/step.hpp"

namespace weir {

Address Harness::reach(Snippet& code, Pc pc, Address in_first_function, Reg through) {
    const size_t function = editor_.function_at(pc);
    if (function == 0) return in_first_function;
    code.load(through, link_of(function).root);
    return {through, in_first_function.offset};
}

void Harness::load_context(Snippet& code, Pc pc, Reg dst) { load(code, pc, dst, slot(context_)); }

Address Harness::slot(std::optional<Address>& known) {
    if (!known) known = editor_.reserve(0, 8);
    return *known;
}

const Harness::Link& Harness::link_of(size_t function) {
    if (!links_.contains(function)) {
        const Address root = editor_.reserve(function, 16);
        links_[function] = {root, root + 8};
    }
    return links_[function];
}

Pc Harness::stop_at(Pc pc, Pc blamed) {
    const auto [stop, is_new] = stops_.try_emplace({pc, blamed}, editor_.new_label());
    if (!is_new) return stop->second;
    const Original& original = editor_.original();
    Snippet& code = editor_.aside(pc).bind(stop->second);
    const uint64_t counter = ledger_.add_stop(original.program, blamed);
    code.add(LoadImmediate{r1, counter << 32 | ledger_.index(), LoadImmediate::Source::map_index_value});
    code.set(r2, 1).add_atomically({r1, 0}, r2);
    if (editor_.function_at(pc) != 0) {
        stopping_.insert(editor_.function_at(pc));
        code.store(reach(code, pc, slot(stopped_), r1), r2);
    }

    if (const auto lock = original.survey.lock(pc))
        give_back(code, pc, slot(lock_), lock->is_sure, BPF_FUNC_spin_unlock);
    give_back_references(code, pc);
    unwind(code, pc);
    return stop->second;
}

void Harness::give_back_references(Snippet& code, Pc pc) {
    const Original& original = editor_.original();
    for (const Survey::Debt& debt : original.survey.references(pc)) {
        const Address copy = slot(references_[debt.identity]);
        if (is_held_round_callback(debt.identity, pc)) continue;
        const bool is_record =
            helper_called(original.code[debt.identity - identity_from(0)])->result == Helper::Result::record;
        give_back(code, pc, copy, debt.is_sure, is_record ? BPF_FUNC_ringbuf_discard : BPF_FUNC_sk_release);
    }
}

/// A callback may not give back what was taken before its `bpf_loop`. That waits until the loop has ended.
bool Harness::is_held_round_callback(uint32_t identity, Pc pc) const {
    std::set<size_t> running{editor_.function_at(pc)};
    add_callers(running);
    return std::ranges::any_of(editor_.reached(), [&](Pc call) {
        return calls_back(editor_.original().code[call]) && running.contains(callees(call).at(0)) &&
               std::ranges::count(editor_.original().survey.references(call), identity, &Survey::Debt::identity) != 0;
    });
}

/// A kernel that hardens against speculation also follows the side of a test that is never taken, so there is a test
/// only where it is needed.
void Harness::give_back(Snippet& code, Pc pc, Address slot, bool is_sure, int32_t helper) {
    const Pc done = editor_.new_label();
    load(code, pc, r1, slot);
    if (!is_sure) code.jump_if(r1, Condition::eq, 0, done);
    code.set(r2, 0).call(helper).bind(done);
}

/// 1 is what ends a `bpf_loop`.
void Harness::unwind(Snippet& code, Pc pc) {
    code.exit_with(editor_.function_at(pc) == 0 ? editor_.original().program.hook->neutral_verdict : 1);
}

/// Keeps a copy of each pointer that a stop may have to give back, for as long as it is held.
void Harness::remember_debts(Pc pc) {
    const Helper* helper = helper_called(editor_.original().code[pc]);
    if (!helper) return;
    const auto keep = [&](Snippet& code, Address slot, Operand value) {
        code.set(r4, value).store(reach(code, pc, slot, r5), r4);
    };
    if (lock_ && helper->number == BPF_FUNC_spin_lock) keep(editor_.before(pc), *lock_, r1);
    if (lock_ && helper->number == BPF_FUNC_spin_unlock) keep(editor_.after(pc), *lock_, 0);
    if (const auto taken = references_.find(identity_from(pc)); taken != references_.end())
        keep(editor_.after(pc), *taken->second, r0);

    const Helper::Argument first = helper->arguments[0];
    if (first != Helper::Argument::record && first != Helper::Argument::held_socket) return;
    const std::span<const Value> given_back = editor_.original().survey.values(pc, r1);
    for (const Value& pointer : given_back) {
        if (!references_.contains(pointer.identity)) continue;
        if (given_back.size() > 1)
            editor_.unsupported(pc,
                                "it gives back records or sockets from different calls, which a guard cannot follow");
        keep(editor_.after(pc), *references_[pointer.identity], 0);
    }
}

std::vector<size_t> Harness::callees(Pc pc) const {
    const Original& original = editor_.original();
    if (const auto* call = std::get_if<CallLocal>(&original.code[pc])) return {editor_.function_at(call->target)};
    std::vector<size_t> callbacks;
    if (calls_back(original.code[pc]))
        for (const Value& callback : original.survey.values(pc, r2)) callbacks.push_back(callback.subject);
    return callbacks;
}

void Harness::add_callers(std::set<size_t>& functions) const {
    for (size_t known = 0; std::exchange(known, functions.size()) != functions.size();) {
        for (const Pc pc : editor_.reached()) {
            const std::vector<size_t> called = callees(pc);
            if (std::ranges::none_of(called, [&](size_t callee) { return functions.contains(callee); })) continue;
            functions.insert(called.begin(), called.end());  // One call hands a link to all of them, or to none.
            functions.insert(editor_.function_at(pc));
        }
    }
}

void Harness::link_calls() {
    std::set<size_t> linked;
    for (const auto& [function, link] : links_) linked.insert(function);
    add_callers(linked);
    add_callers(stopping_);

    std::map<size_t, Reg> link_register;
    for (const Pc pc : editor_.reached()) {
        const std::vector<size_t> called = callees(pc);
        if (called.empty() || !linked.contains(called.front())) continue;
        const bool is_loop = calls_back(editor_.original().code[pc]);
        hand_over_link(pc, is_loop ? r3 : r5);
        for (const Reg reg = is_loop ? r2 : r5; const size_t callee : called)
            if (link_register.emplace(callee, reg).first->second != reg)
                editor_.unsupported(pc, "one function is both called and called back, which a guard cannot follow");
        if (!stopping_.contains(called.front())) continue;

        const Pc stopped = editor_.new_label();
        load(editor_.after(pc), pc, r1, *stopped_);
        editor_.after(pc).jump_if(r1, Condition::ne, 0, stopped);
        Snippet& ending = editor_.aside(pc).bind(stopped);
        if (is_loop) give_back_references(ending, pc);
        unwind(ending, pc);
    }
    for (const auto& [function, reg] : link_register) take_link(function, reg);
}

void Harness::hand_over_link(Pc pc, Reg reg) {
    const Link& link = link_of(editor_.function_at(pc));
    if (!editor_.live_before(pc)[reg]) editor_.before(pc).set(reg, 0);
    editor_.before(pc).store(link.argument, reg).point_at(reg, link.root);
}

void Harness::take_link(size_t function, Reg reg) {
    Snippet& entry = editor_.on_entry(function);
    entry = Snippet().load(r0, {reg, 0}).store(link_of(function).root, r0).load(reg, {reg, 8}).add(entry);
}

Program Harness::finish() {
    for (const Pc pc : editor_.reached()) remember_debts(pc);
    link_calls();

    // Linux 6.1 forgets an immediate that is stored on the stack, so these zeros come from a register.
    Snippet entry;
    if (stopped_ || lock_ || !references_.empty()) entry.set(r0, 0);
    if (context_) entry.store(*context_, r1);
    if (links_.contains(0)) entry.store(links_[0].root, frame_pointer);
    for (const std::optional<Address>& flag : {stopped_, lock_})
        if (flag) entry.store(*flag, r0);
    for (const auto& [identity, copy] : references_) entry.store(*copy, r0);
    editor_.on_entry(0) = entry.add(editor_.on_entry(0));
    return editor_.finish(ledger_.maps());
}

}  // namespace weir
