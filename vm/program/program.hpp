#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vm/isa/encoding.hpp"
#include "vm/program/hook.hpp"
#include "vm/program/map.hpp"

namespace weir {

constexpr int stack_size = 512;         ///< Bytes, for all the frames of a chain of calls together.
constexpr unsigned max_call_depth = 8;  ///< Frames, the first included.

/// What a slot was in the text or code that its author wrote. Lowering and rewriting keep it.
struct Origin {
    uint32_t instruction = 0;
    uint32_t line = 0;               ///< From 1, or 0 if there was no text.
    uint32_t column = 0;             ///< From 1, or 0 if it is not known.
    std::optional<uint32_t> source;  ///< Indexes `Program::sources`.
    bool is_added = false;           ///< A rewrite put it there, for the sake of that instruction.
};

struct SourceLine {
    std::string file;
    std::string text;
};

using Maps = std::vector<MapSpec>;

/// Untrusted eBPF, with what it takes to judge it.
struct Program {
    std::string name;
    const Hook* hook = &socket_hook;
    std::vector<Slot> slots;
    std::vector<Origin> origins;  ///< One for each slot, or none if the slots are the original.
    uint32_t memory_size = 0;     ///< See `Hook::Argument::memory`.

    /// Never null. `LoadImmediate` names these by index, and a callback by its distance, as a local call does.
    std::shared_ptr<const Maps> maps = std::make_shared<const Maps>();
    std::shared_ptr<const std::vector<SourceLine>> sources;

    Origin origin(Pc pc) const { return pc < origins.size() ? origins[pc] : Origin{pc}; }
};

/// Why a program may not run.
struct Refusal {
    enum class Kind : uint8_t {
        rejected,     ///< It is malformed, or could not be proven safe.
        unsupported,  ///< It uses something that weir does not model, which is no judgement of it.
    };

    Origin origin;
    std::string cause;
    std::string remedy;
    Kind kind = Kind::rejected;

    struct Note {
        std::optional<Origin> origin;
        std::string text;
    };
    std::vector<Note> notes;  ///< What is known there, and the branches that lead to it.
};

/// The result of decoding `program`, or of finding its flow graph. If that failed, throws the `Refusal`.
template <class Result>
Result well_formed(const Program& program, std::variant<Result, Malformed> outcome) {
    if (const auto* malformed = std::get_if<Malformed>(&outcome))
        throw Refusal{program.origin(malformed->pc), malformed->cause};
    return std::get<Result>(std::move(outcome));
}

}  // namespace weir
