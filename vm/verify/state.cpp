#include "vm/verify/state.hpp"

#include <algorithm>

namespace weir {
namespace {

bool same_kinds(const Frame& a, const Frame& b) {
    return std::ranges::equal(a.registers, b.registers, &Value::same_kind) && a.stack.same_pointers(b.stack);
}

void join_into(State& state, const State& other) {
    for (size_t depth = 0; Frame & frame : state.frames) {
        const Frame& theirs = other.frames[depth++];
        for (unsigned reg = 0; reg < register_count; ++reg)
            if (frame.registers[reg].type != Type::unset)
                frame.registers[reg] = join(frame.registers[reg], theirs.registers[reg]);
        frame.stack.join(theirs.stack);
    }
    state.packet_bytes = std::min(state.packet_bytes, other.packet_bytes);
    state.cost = std::max(state.cost, other.cost);
}

}  // namespace

void State::forget(RegisterSet registers) {
    for (unsigned reg = 0; reg < frame_pointer; ++reg)
        if (registers[reg]) frames.back().registers[reg] = {};
}

size_t State::size() const {
    size_t values = 0;
    for (const Frame& frame : frames) values += register_count + frame.stack.cell_count();
    return values;
}

void StateSet::add(State state) {
    const auto alike = std::ranges::find_if(
        states_, [&](const State& known) { return std::ranges::equal(known.frames, state.frames, same_kinds); });
    if (alike != states_.end()) return join_into(*alike, state);
    if (states_.size() == max_apart) return join_into(states_.back(), state);
    states_.push_back(std::move(state));
}

size_t StateSet::size() const {
    size_t values = 0;
    for (const State& state : states_) values += state.size();
    return values;
}

bool StateSet::repeats(const StateSet& other) const {
    return std::ranges::equal(states_, other.states_, [](const State& a, const State& b) {
        return a.frames == b.frames && a.packet_bytes == b.packet_bytes;
    });
}

}  // namespace weir
