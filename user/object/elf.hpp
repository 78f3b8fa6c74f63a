// An object's sections, symbols and relocations, with every index and extent checked.
#pragma once

#include <map>
#include <vector>

#include "user/object/reader.hpp"

namespace weir::object {

/// A byte of a section.
struct Location {
    uint32_t section = 0;  ///< 0 if it is not in this object.
    uint64_t offset = 0;

    Location operator+(uint64_t distance) const { return {section, offset + distance}; }
    auto operator<=>(const Location&) const = default;
};

struct Symbol {
    std::string_view name;
    Location location;
    uint64_t size;
    bool is_function;
    bool is_global;
};

struct Relocation {
    uint64_t offset;        ///< Has 8 bytes of its section from there.
    std::string_view name;  ///< Of its symbol.
    Location target;        ///< What those bytes hold is to be added.
};

struct Section {
    enum class Role : uint8_t { other, code, data, constants, maps, legacy_maps };

    uint32_t index = 0;
    std::string_view name;
    Role role = Role::other;
    uint64_t size = 0;
    Bytes bytes;  ///< `size` of them, or none if the section is all zeros, which only data can be.
    /// These two are in the order of their offsets. Relocations are kept only for code and .maps.
    std::vector<const Symbol*> symbols;
    std::vector<Relocation> relocations;
};

/// Borrows the bytes and the file's name.
class ElfFile {
public:
    ElfFile(Bytes bytes, std::string_view file);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;

    std::string_view file() const { return file_; }
    const std::vector<Section>& sections() const { return sections_; }
    Reader reader(const Section& section) const { return {section.bytes, file_, section.name}; }

    /// Null if there is none.
    const Section* find_section(std::string_view name) const;

private:
    const Section& linked_section(uint64_t index) const;
    void read_symbols(const Section& table, const Section& names);
    void read_relocations(const Section& table, bool has_addends, Section& target);

    std::string_view file_;
    std::vector<Section> sections_;
    std::vector<Symbol> symbols_;
    std::map<std::string_view, uint32_t> section_names_;
};

}  // namespace weir::object
