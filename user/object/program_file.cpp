#include "user/object/program_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "user/object/assembly_file.hpp"
#include "user/object/pipeline.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/classic/listing.hpp"
#include "vm/classic/lower.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

constexpr size_t longest_quote = 160;

Object::Entry only_entry(ProgramFile& file, std::string bytes, const Hook& hook) {
    // Every program has an `exit`, which is mostly zeros.
    if (bytes.find('\0') != bytes.npos)
        return {.program = {.hook = &hook, .slots = slots_from(bytes_of(bytes), file.name)}};
    file.text = std::move(bytes);
    if (!classic::is_listing(file.text)) return {.program = read_assembly(file.text, file.name, hook)};

    file.filter = classic::parse_listing(file.text, file.name);
    auto lowered = classic::lower(*file.filter);
    if (auto* refusal = std::get_if<Refusal>(&lowered))
        return {.program = {.hook = &hook}, .refusal = std::move(*refusal)};
    std::get<Program>(lowered).hook = &hook;
    return {.program = std::get<Program>(std::move(lowered))};
}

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
        std::string text(line.substr(0, longest_quote));
        std::ranges::replace(text, '\t', ' ');
        return text.empty() ? "" : fmt::format("    {}\n", printable(text));
    }

    const ProgramFile& file_;
    const Program& program_;
};

}  // namespace

ProgramFile read_program_file(Input& input, const ObjectOptions& options) {
    if (!options.then.empty()) return read_pipeline({read_program_file(input, {options.hook})}, options);
    std::string bytes = input.read_all(max_program_file_size);
    ProgramFile file{input.name(), bytes.starts_with("\177ELF")};
    if (file.is_elf) {
        file.object = read_object(bytes_of(bytes), file.name, options);
        return file;
    }
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        throw Error(file.name, "is UTF-16", "save it as UTF-8");
    if (!options.settings.empty()) throw Error(file.name, "has no variables to set", "only clang's objects have them");

    const Hook& hook = options.hook ? *options.hook : socket_hook;
    Program& program = file.object.programs.emplace_back(only_entry(file, std::move(bytes), hook)).program;
    program.name = std::filesystem::path(file.name).stem();
    file.object.maps = program.maps;
    return file;
}

const Object::Entry& ProgramFile::program_named(std::string_view program) const {
    std::string names;
    for (const Object::Entry& entry : object.programs) {
        if (entry.program.name == program) return entry;
        names += (names.empty() ? "" : ", ") + entry.program.name;
    }
    throw Error(name, fmt::format("has no program named {}", program), "it has " + (names.empty() ? "none" : names));
}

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

Judgement judge(const Object::Entry& entry, const Constraints& constraints) {
    if (entry.refusal) return *entry.refusal;
    return verify(entry.program, constraints);
}

std::string_view name_of(Refusal::Kind kind) { return kind == Refusal::Kind::rejected ? "rejected" : "unsupported"; }

}  // namespace weir
