#include "user/object/program_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/classic/listing.hpp"
#include "vm/classic/lower.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

constexpr size_t longest_quote = 120;

Program from_assembly(std::string_view text, std::string_view file) {
    const Assembled assembled = assemble(text, file);
    if (assembled.code.empty()) throw Error(file, "holds no instructions");
    Program program{.slots = encode(assembled.code)};
    for (uint32_t pc = 0; const uint32_t line : assembled.lines) program.origins.push_back({pc++, line});
    return program;
}

std::string quote(const ProgramFile& file, Origin origin) {
    if (origin.line != 0) {
        std::string line(line_of(file.text, origin.line).substr(0, longest_quote));
        std::ranges::replace(line, '\t', ' ');
        return printable(line);
    }
    const auto* program = std::get_if<Program>(&file.content);
    const auto decoded = program ? decode(program->slots) : Malformed{};
    const auto* code = std::get_if<Code>(&decoded);
    return code ? disassemble((*code)[origin.instruction]) : "";
}

}  // namespace

ProgramFile read_program_file(Input& input) {
    const std::string& name = input.name();
    std::string bytes = input.read_all(max_program_file_size);
    if (bytes.starts_with("\177ELF"))
        throw Error(name, "is an ELF object, which weir does not read",
                    "pass a classic listing, eBPF assembly or raw bytecode");
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        throw Error(name, "is UTF-16", "save it as UTF-8");
    // Every program has an `exit`, which is mostly zeros.
    if (bytes.find('\0') != bytes.npos) return {name, {}, Program{.slots = slots_from(bytes_of(bytes), name)}};

    ProgramFile file{name, std::move(bytes)};
    if (classic::is_listing(file.text))
        file.content = classic::parse_listing(file.text, name);
    else
        file.content = from_assembly(file.text, name);
    return file;
}

std::variant<Program, Refusal> ProgramFile::program() const {
    if (const auto* filter = std::get_if<classic::Filter>(&content)) return classic::lower(*filter);
    return std::get<Program>(content);
}

std::string ProgramFile::explain(const Refusal& refusal) const {
    const Origin origin = refusal.origin;
    std::string message = fmt::format("{}{}: {}: instruction {}: {}\n", printable(name),
                                      origin.line != 0 ? fmt::format(":{}", origin.line) : "", name_of(refusal.kind),
                                      origin.instruction, refusal.cause);
    if (const std::string line = quote(*this, origin); !line.empty()) message += fmt::format("    {}\n", line);
    if (!refusal.remedy.empty()) message += fmt::format("  fix: {}\n", refusal.remedy);
    return message;
}

std::string_view name_of(Refusal::Kind kind) { return kind == Refusal::Kind::rejected ? "rejected" : "unsupported"; }

}  // namespace weir
