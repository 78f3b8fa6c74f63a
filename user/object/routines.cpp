#include "user/object/routines.hpp"

namespace weir::object {
namespace {

/// Old versions of clang give symbols no type, so there a function has to be told from a jump's label.
std::vector<const Symbol*> function_symbols(const Section& section) {
    const bool are_typed = std::ranges::any_of(section.symbols, &Symbol::is_function);
    const auto is_function = [&](const Symbol& symbol) {
        if (are_typed) return symbol.is_function;
        if (symbol.name.starts_with("LBB") || symbol.name.starts_with(".L")) return false;
        return symbol.is_global || symbol.location.offset == 0 || section.name == ".text";
    };
    std::vector<const Symbol*> functions;
    for (const Symbol* symbol : section.symbols) {
        const bool is_alias = !functions.empty() && functions.back()->location == symbol->location;
        if (is_function(*symbol) && !is_alias && symbol->location.offset < section.size) functions.push_back(symbol);
    }
    return functions;
}

}  // namespace

void Routine::refuse(Pc pc, Refusal::Kind kind, std::string_view cause, std::string remedy) {
    if (refusal) return;
    refusal = Refusal{origins[pc], printable(cause), std::move(remedy), kind};
    refusal->origin.instruction = pc;
}

Routines::Routines(const ElfFile& elf) {
    for (const Section& section : elf.sections())
        if (section.role == Section::Role::code) add_section(elf, section);
}

void Routines::add_section(const ElfFile& elf, const Section& section) {
    const Symbol unnamed{.name = section.name, .location = {section.index, 0}};
    std::vector<const Symbol*> symbols = function_symbols(section);
    if (symbols.empty()) symbols.push_back(&unnamed);

    for (size_t i = 0; i < symbols.size(); ++i) {
        const Symbol& symbol = *symbols[i];
        const uint64_t first = symbol.location.offset;
        const uint64_t room = (i + 1 < symbols.size() ? symbols[i + 1]->location.offset : section.size) - first;
        const uint64_t size = symbol.size != 0 ? symbol.size : room;
        if (size > room) damaged(elf.file(), "the function {} overlaps the next", symbol.name);
        if (first % sizeof(Slot) != 0 || size % sizeof(Slot) != 0)
            damaged(elf.file(), "the function {} is not made of whole instructions", symbol.name);
        routines_.push_back({.name = symbol.name,
                             .section = &section,
                             .start = symbol.location,
                             .is_global = symbol.is_global,
                             .slots = slots_from(section.bytes.subspan(first, size), elf.file()),
                             .origins = std::vector<Origin>(size / sizeof(Slot))});
    }
}

Routines::Position Routines::find(Location location) {
    const auto after = std::ranges::upper_bound(routines_, location, {}, &Routine::start);
    if (after == routines_.begin() || location.offset % sizeof(Slot) != 0) return {};
    Routine& routine = *std::prev(after);
    const uint64_t pc = (location.offset - routine.start.offset) / sizeof(Slot);
    if (routine.start.section != location.section || pc >= routine.slots.size()) return {};
    return {&routine, static_cast<Pc>(pc)};
}

}  // namespace weir::object
