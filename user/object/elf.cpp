#include "user/object/elf.hpp"

#include <gelf.h>

#include <memory>

namespace weir::object {
namespace {

using Role = Section::Role;

constexpr std::string_view compile_it = "pass an object built with clang -target bpf -c";

struct Headers {
    std::vector<GElf_Shdr> sections;
    size_t names = 0;  ///< The section that holds the names of the others.
};

void check_kind(const GElf_Ehdr& header, std::string_view file) {
    if (header.e_ident[EI_DATA] != ELFDATA2LSB)
        throw Error(file, "is a big-endian object", "compile it with clang -target bpfel");
    // Before LLVM 3.9, BPF had no machine number.
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || (header.e_machine != EM_BPF && header.e_machine != EM_NONE))
        throw Error(file, "is an ELF file for another machine than BPF", compile_it);
    if (header.e_type != ET_REL) throw Error(file, "is not a relocatable object", compile_it);
}

Headers read_headers(Bytes bytes, std::string_view file) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    if (!text_of(bytes).starts_with(ELFMAG)) throw Error(file, "is not an ELF object", compile_it);
    // libelf takes a writable image, but only reads it unless it is asked to update.
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(
        elf_memory(const_cast<char*>(reinterpret_cast<const char*>(bytes.data())), bytes.size()), elf_end);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf.get(), &header)) damaged(file, "its ELF header is unreadable");
    check_kind(header, file);

    Headers headers;
    size_t count = 0;
    if (elf_getshdrnum(elf.get(), &count) != 0 || count == 0 || elf_getshdrstrndx(elf.get(), &headers.names) != 0)
        damaged(file, "its table of sections is missing or cut short");
    headers.sections.resize(count);
    for (size_t i = 1; i < count; ++i)
        if (!gelf_getshdr(elf_getscn(elf.get(), i), &headers.sections[i]))
            damaged(file, "the header of section {} is unreadable", i);
    return headers;
}

Role role_of(std::string_view name, const GElf_Shdr& header) {
    const auto in_family = [&](std::string_view family, char separator) {
        return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == separator);
    };
    const bool has_bytes = header.sh_type == SHT_PROGBITS;
    if (header.sh_size == 0 || (!has_bytes && header.sh_type != SHT_NOBITS)) return Role::other;
    if (has_bytes && (header.sh_flags & SHF_EXECINSTR)) return Role::code;
    if (in_family(".data", '.') || in_family(".bss", '.')) return Role::data;
    if (in_family(".rodata", '.')) return Role::constants;
    if (has_bytes && name == ".maps") return Role::maps;
    return has_bytes && in_family("maps", '/') ? Role::legacy_maps : Role::other;
}

}  // namespace

ElfFile::ElfFile(Bytes bytes, std::string_view file) : file_(file) {
    const Headers headers = read_headers(bytes, file);
    sections_.resize(headers.sections.size());
    uint64_t total = 0;
    for (uint32_t index = 0; const GElf_Shdr& header : headers.sections) {
        Section& section = sections_[index] = {.index = index, .size = header.sh_size};
        ++index;
        if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL) continue;
        section.bytes = Reader(bytes, file, "a section").slice(header.sh_offset, header.sh_size).rest();
        total += header.sh_size;
    }
    if (total > bytes.size()) damaged(file, "its sections overlap");

    const Reader names(linked_section(headers.names).bytes, file, "the table of section names");
    for (Section& section : sections_) {
        section.name = names.string_at(headers.sections[section.index].sh_name);
        section.role = role_of(section.name, headers.sections[section.index]);
        section_names_.emplace(section.name, section.index);
    }

    const auto table = std::ranges::find(headers.sections, SHT_SYMTAB, &GElf_Shdr::sh_type);
    if (table == headers.sections.end())
        throw Error(file, "has no symbol table", "strip it with llvm-strip -g, which keeps the symbols");
    read_symbols(sections_[table - headers.sections.begin()], linked_section(table->sh_link));

    for (const Section& section : sections_) {
        const GElf_Shdr& header = headers.sections[section.index];
        if (header.sh_type != SHT_REL && header.sh_type != SHT_RELA) continue;
        Section& target = sections_[linked_section(header.sh_info).index];
        // A pointer among global data stays the number that clang wrote, as it does with libbpf.
        if (target.role == Role::code || target.role == Role::maps)
            read_relocations(section, header.sh_type == SHT_RELA, target);
    }
    for (Section& section : sections_) {
        std::ranges::sort(section.symbols, {}, [](const Symbol* it) { return std::pair(it->location, it); });
        std::ranges::sort(section.relocations, {}, &Relocation::offset);
    }
}

const Section& ElfFile::linked_section(uint64_t index) const {
    if (index == 0 || index >= sections_.size()) damaged(file_, "it refers to section {}, which it lacks", index);
    return sections_[index];
}

void ElfFile::read_symbols(const Section& table, const Section& names) {
    const Reader strings(names.bytes, file_, "the table of symbol names");
    symbols_.reserve(table.bytes.size() / sizeof(Elf64_Sym));  // Sections point into it.
    for (Reader entries = reader(table); !entries.empty();) {
        const auto entry = entries.read<Elf64_Sym>();
        const unsigned type = ELF64_ST_TYPE(entry.st_info);
        const bool is_here = entry.st_shndx != SHN_UNDEF && entry.st_shndx < SHN_LORESERVE;
        Section& section = sections_[is_here ? linked_section(entry.st_shndx).index : 0];
        const Symbol& symbol =
            symbols_.emplace_back(Symbol{.name = type == STT_SECTION ? section.name : strings.string_at(entry.st_name),
                                         .location = {section.index, entry.st_value},
                                         .size = entry.st_size,
                                         .is_function = type == STT_FUNC,
                                         .is_global = ELF64_ST_BIND(entry.st_info) != STB_LOCAL});
        if (!is_here || type == STT_SECTION || symbol.name.empty()) continue;
        if (entry.st_value > section.size || entry.st_size > section.size - entry.st_value)
            damaged(file_, "the symbol {} lies outside {}", symbol.name, section.name);
        section.symbols.push_back(&symbol);
    }
}

void ElfFile::read_relocations(const Section& table, bool has_addends, Section& target) {
    for (Reader entries = reader(table); !entries.empty();) {
        const auto entry = entries.read<Elf64_Rel>();
        const uint64_t addend = has_addends ? entries.read<uint64_t>() : 0;
        if (ELF64_R_SYM(entry.r_info) >= symbols_.size()) damaged(file_, "{} names a missing symbol", table.name);
        if (entry.r_offset % 8 != 0 || entry.r_offset / 8 >= target.size / 8)
            damaged(file_, "{} has a relocation at {}, which is not a word of {}", table.name, entry.r_offset,
                    target.name);
        const Symbol& symbol = symbols_[ELF64_R_SYM(entry.r_info)];
        target.relocations.push_back({entry.r_offset, symbol.name, symbol.location + addend});
    }
}

const Section* ElfFile::find_section(std::string_view name) const {
    const auto found = section_names_.find(name);
    return found == section_names_.end() ? nullptr : &sections_[found->second];
}

}  // namespace weir::object
