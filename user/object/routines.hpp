// An object's code, cut into functions. Each is relocated once, however many programs share it.
#pragma once

#include "user/object/elf.hpp"
#include "user/object/types.hpp"
#include "vm/program/program.hpp"

namespace weir::object {

struct Routine {
    /// A call, or the load of a callback's address. Its distance is filled in by linking.
    struct Reference {
        Pc pc;
        uint32_t routine;
    };

    std::string_view name;
    const Section* section;
    Location start;
    bool is_global;

    std::vector<Slot> slots;
    std::vector<Origin> origins;  ///< One for each slot. `instruction` is filled in by linking.
    TypeId type = 0;              ///< A `BtfType::Kind::function`, if it is known.
    std::vector<Reference> references;
    /// Why no program that reaches it can be verified. Its `origin.instruction` counts from `start`.
    std::optional<Refusal> refusal;

    /// Keeps the first refusal.
    void refuse(Pc pc, Refusal::Kind kind, std::string_view cause, std::string remedy);
};

class Routines {
public:
    /// An instruction, as a function and a slot of it.
    struct Position {
        Routine* routine = nullptr;
        Pc pc = 0;
    };

    explicit Routines(const ElfFile& elf);

    /// In the file's order.
    std::span<Routine> all() { return routines_; }
    std::span<const Routine> all() const { return routines_; }
    /// Its `routine` is null if no instruction starts there.
    Position find(Location location);

private:
    void add_section(const ElfFile& elf, const Section& section);

    std::vector<Routine> routines_;
};

}  // namespace weir::object
