#include "user/object/program_file.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "user/capture/pcap_format.hpp"
#include "user/capture/pcapng_format.hpp"
#include "user/object/assembly_file.hpp"
#include "user/object/pipeline.hpp"
#include "vm/base/error.hpp"
#include "vm/classic/listing.hpp"
#include "vm/classic/lower.hpp"
#include "vm/isa/encoding.hpp"

namespace weir {
namespace {

/// Files that are given for a program by mistake, and would otherwise be refused as bad assembly or bytecode.
void refuse_other_kinds(const std::string& name, std::string_view contents) {
    if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff"))
        throw Error(name, "is UTF-16", "save it as UTF-8");
    for (const uint32_t magic : {micro_magic, nano_magic, uint32_t{pcapng::section_block}})
        if (has_magic(bytes_of(contents), magic) && contents.find('\0') != contents.npos)
            throw Error(name, "is a capture, and not a program");
    if (name.ends_with(".c") && contents.find("#include") != contents.npos)
        throw Error(name, "is C, which has to be compiled first", "run clang -O2 -g -target bpf -c on it");
}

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

}  // namespace

ProgramFile read_program_file(Input& input, const ObjectOptions& options) {
    if (!options.then.empty()) return read_pipeline({read_program_file(input, {options.hook})}, options);
    std::string bytes = input.read_all(max_program_file_size);
    ProgramFile file{input.name(), bytes.starts_with("\177ELF")};
    if (file.is_elf) {
        file.object = read_object(bytes_of(bytes), file.name, options);
        return file;
    }
    refuse_other_kinds(file.name, bytes);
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

Judgement judge(const Object::Entry& entry, const Constraints& constraints) {
    if (entry.refusal) return *entry.refusal;
    return verify(entry.program, constraints);
}

}  // namespace weir
