// A refusal as a compiler would word it.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "user/object/program_file.hpp"
#include "user/object/reader.hpp"
#include "vm/base/scanner.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

constexpr size_t longest_quote = 160;

/// Says where things are in one program, and quotes them.
class Citer {
public:
    Citer(const ProgramFile& file, const Program& program) : file_(file), program_(program) {}

    std::string place(const Origin& origin) const {
        std::string text = printable(origin.source ? source(origin).file : file_.name);
        for (const uint32_t number : {origin.line, origin.column})
            if (number != 0) text += fmt::format(":{}", number);
        return text;
    }

    /// For a note: "line 12", with the file if it is not that of `main`.
    std::string short_place(const Origin& origin, const Origin& main) const {
        if (origin.line == 0) return fmt::format("instruction {}", origin.instruction);
        if (!origin.source || (main.source && source(main).file == source(origin).file))
            return fmt::format("line {}", origin.line);
        return fmt::format("{}:{}", printable(std::filesystem::path(source(origin).file).filename().string()),
                           origin.line);
    }

    /// The source line with a caret, and the instruction, as far as each is known.
    std::string quote(const Origin& origin) const {
        if (!file_.text.empty()) return indented(line_of(file_.text, origin.line));
        std::string text;
        if (origin.source) {
            const std::string_view line = source(origin).text;
            const size_t margin = std::min(line.find_first_not_of(" \t"), line.size());
            text = indented(line.substr(margin));
            if (origin.column > margin && origin.column <= std::min(line.size(), margin + longest_quote))
                text += fmt::format("    {:>{}}\n", '^', origin.column - margin);
        }
        const auto decoded = decode(program_.slots);
        if (const auto* code = std::get_if<Code>(&decoded); code && origin.instruction < code->size())
            text +=
                fmt::format("  {}{}\n", origin.source ? "as eBPF: " : "  ", disassemble((*code)[origin.instruction]));
        return text;
    }

private:
    const SourceLine& source(const Origin& origin) const { return (*program_.sources)[*origin.source]; }

    static std::string indented(std::string_view line) {
        return line.empty() ? "" : fmt::format("    {}\n", object::displayed(line.substr(0, longest_quote)));
    }

    const ProgramFile& file_;
    const Program& program_;
};

}  // namespace

std::string_view name_of(Refusal::Kind kind) { return kind == Refusal::Kind::rejected ? "rejected" : "unsupported"; }

std::string ProgramFile::explain(const Program& program, const Refusal& refusal) const {
    const Citer cite(*this, program);
    const Origin& origin = refusal.origin;
    const std::string subject = is_elf ? printable(program.name) + " is " : "";
    if (!program.hook)
        return fmt::format("{}: {}{}: {}\n", printable(name), subject, name_of(refusal.kind), printable(refusal.cause));

    std::string message =
        fmt::format("{}: {}{}: instruction {}: {}\n{}", cite.place(origin), subject, name_of(refusal.kind),
                    origin.instruction, printable(refusal.cause), cite.quote(origin));
    for (const Refusal::Note& note : refusal.notes)
        message += fmt::format("  {}{}\n", note.origin ? cite.short_place(*note.origin, origin) + ": " : "",
                               printable(note.text));
    if (!refusal.remedy.empty()) message += fmt::format("  fix: {}\n", printable(refusal.remedy));
    return message;
}

}  // namespace weir
