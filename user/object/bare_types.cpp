#include "user/object/bare_types.hpp"

#include <elf.h>

#include "user/object/elf.hpp"

namespace weir {
namespace {

/// `Types` takes the sizes of sections from an ELF file, so this makes the least one that tells them.
std::string elf_around(Bytes btf, const Maps& maps) {
    enum : uint16_t { names_index = 1, symbols_index, btf_index };
    std::string names(1, '\0');
    std::vector<Elf64_Shdr> sections{{}, {.sh_type = SHT_STRTAB}, {.sh_type = SHT_SYMTAB, .sh_link = names_index}};
    const auto add = [&](const std::string& name, uint32_t type, uint64_t size) {
        sections.push_back({.sh_name = static_cast<uint32_t>(names.size()), .sh_type = type, .sh_size = size});
        names += name + '\0';
    };
    add(".BTF", SHT_PROGBITS, btf.size());
    for (const MapSpec& map : maps)
        if (map.is_global_data) add(map.name, SHT_NOBITS, map.value_size);

    const size_t table_size = sections.size() * sizeof(Elf64_Shdr);
    sections[btf_index].sh_offset = sizeof(Elf64_Ehdr) + table_size;
    sections[names_index].sh_offset = sections[btf_index].sh_offset + btf.size();
    sections[names_index].sh_size = names.size();
    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            .e_type = ET_REL,
                            .e_machine = EM_BPF,
                            .e_version = EV_CURRENT,
                            .e_shoff = sizeof(Elf64_Ehdr),
                            .e_ehsize = sizeof(Elf64_Ehdr),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = static_cast<uint16_t>(sections.size()),
                            .e_shstrndx = names_index};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header)
        .append(reinterpret_cast<const char*>(sections.data()), table_size)
        .append(btf.begin(), btf.end())
        .append(names);
}

}  // namespace

std::shared_ptr<const Types> types_from_btf(Bytes btf, const Maps& maps, std::string_view origin) {
    const std::string image = elf_around(btf, maps);
    const object::ElfFile elf(bytes_of(image), origin);
    return std::make_shared<const Types>(elf, *elf.find_section(".BTF"));
}

}  // namespace weir
