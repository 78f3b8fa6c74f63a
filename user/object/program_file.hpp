// The files that hold programs: clang's objects, classic listings, eBPF assembly and raw eBPF bytecode.
#pragma once

#include "user/capture/input.hpp"
#include "user/object/object.hpp"
#include "vm/classic/filter.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

constexpr size_t max_program_file_size = 64 << 20;

struct ProgramFile {
    std::string name;
    bool is_elf = false;
    std::string text;                       ///< Of a listing or of assembly.
    std::optional<classic::Filter> filter;  ///< If it is a listing.
    Object object;                          ///< Any file but ELF is one program, named after the file.

    /// Throws an `Error` that lists the programs, if none has that name.
    const Object::Entry& program_named(std::string_view program) const;
    /// A message in a compiler's form, with the line at fault. It ends with a newline.
    std::string explain(const Program& program, const Refusal& refusal) const;
};

/// Tells the kinds apart by their content. Throws an `Error` if it is none of them. Unless `options` says otherwise,
/// a file that is not ELF is for the socket hook. If it names later stages, the result is their pipeline.
ProgramFile read_program_file(Input& input, const ObjectOptions& options = {});

/// The entry's own refusal, or else the verifier's judgement.
Judgement judge(const Object::Entry& entry, const Constraints& constraints = {});

std::string_view name_of(Refusal::Kind kind);

}  // namespace weir
