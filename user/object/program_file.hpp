// The files that hold programs: classic listings, eBPF assembly and raw eBPF bytecode.
#pragma once

#include "user/capture/input.hpp"
#include "vm/classic/filter.hpp"
#include "vm/program/program.hpp"

namespace weir {

constexpr size_t max_program_file_size = 64 << 20;

struct ProgramFile {
    std::string name;
    std::string text;  ///< Empty for bytecode.
    std::variant<classic::Filter, Program> content;

    /// As eBPF, unless it is a classic filter that breaks its machine's rules.
    std::variant<Program, Refusal> program() const;
    /// A message in a compiler's form, with the instruction at fault. It ends with a newline.
    std::string explain(const Refusal& refusal) const;
};

/// Tells the kinds apart by their content. Throws an `Error` if it is none of them.
ProgramFile read_program_file(Input& input);

std::string_view name_of(Refusal::Kind kind);

}  // namespace weir
