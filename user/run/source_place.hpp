#pragma once

#include <algorithm>

#include "user/object/program_file.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"

namespace weir {

/// The line that an instruction came from. It borrows its text from the program and its file.
struct SourcePlace {
    std::string_view file;
    uint32_t line = 0;  ///< 0 if it is not known.
    std::string_view text;

    auto operator<=>(const SourcePlace&) const = default;

    /// Such as "flows.c:12", without the folder, and printable.
    std::string label() const { return printable(file.substr(file.rfind('/') + 1)) + ':' + std::to_string(line); }
    /// Without its indentation, and printable.
    std::string code() const {
        std::string trimmed(text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
        std::ranges::replace(trimmed, '\t', ' ');
        return printable(trimmed);
    }
};

inline SourcePlace source_place(const ProgramFile& file, const Program& program, Pc pc) {
    const Origin origin = program.origin(pc);
    if (origin.line == 0) return {};
    if (!origin.source) return {file.name, origin.line, line_of(file.text, origin.line)};
    const SourceLine& source = (*program.sources)[*origin.source];
    return {source.file, origin.line, source.text};
}

}  // namespace weir
