#include "user/object/link.hpp"

#include <linux/bpf.h>

#include "vm/isa/opcodes.hpp"

namespace weir::object {
namespace {

using enum Refusal::Kind;
using ImmediateSource = LoadImmediate::Source;

constexpr uint8_t wide_load = BPF_LD | BPF_IMM | BPF_DW;
constexpr uint8_t call_opcode = BPF_JMP | BPF_CALL;

/// For all of an object's programs together. Each has its own copy of what it calls, so the file does not bound this.
constexpr size_t max_linked_slots = 4 << 20;

class Relocator {
public:
    Relocator(Routine& routine, Routines& routines, const ElfFile& elf, const MapTable& maps)
        : routine_(routine), routines_(routines), elf_(elf), maps_(maps) {}

    void relocate() {
        const std::span relocations = routine_.section->relocations;
        auto next = std::ranges::lower_bound(relocations, routine_.start.offset, {}, &Relocation::offset);
        for (Pc pc = 0; pc < routine_.slots.size(); ++pc) {
            const Location here = routine_.start + pc * sizeof(Slot);
            const Relocation* relocation = nullptr;
            for (; next != relocations.end() && next->offset == here.offset; ++next) {
                if (relocation) damaged(elf_.file(), "an instruction of {} is relocated twice", routine_.name);
                relocation = &*next;
            }
            relocate(pc, here, relocation);
        }
    }

private:
    void relocate(Pc pc, Location here, const Relocation* relocation) {
        const Slot& slot = routine_.slots[pc];
        const bool is_local_call = slot.opcode == call_opcode && slot.src == BPF_PSEUDO_CALL;
        if (relocation && relocation->target.section == 0)
            routine_.refuse(
                pc, unsupported,
                fmt::format("{} is not defined in this object, and weir has no {}", relocation->name,
                            slot.opcode == call_opcode ? "kernel functions" : "kernel variables or kconfig"),
                "define it here, or link the objects with bpftool gen object");
        else if (is_local_call)
            refer(pc, (relocation ? relocation->target : here) + (int64_t{slot.imm} + 1) * sizeof(Slot));
        else if (relocation && slot.opcode == wide_load && pc + 1 < routine_.slots.size())
            load_address(pc, *relocation);
        else if (relocation)
            damaged(elf_.file(), "instruction {} of {} cannot hold the address of {}", pc, routine_.name,
                    relocation->name);
        else if (slot.opcode == wide_load && slot.src != 0)
            routine_.refuse(pc, rejected, "this load names a map or a function by a number that only a loader can know",
                            "refer to it by its symbol");
    }

    void load_address(Pc pc, const Relocation& relocation) {
        const Location target = relocation.target + static_cast<uint64_t>(int64_t{routine_.slots[pc].imm});
        const Section& section = elf_.sections()[target.section];
        switch (section.role) {
        case Section::Role::code: set_load(pc, ImmediateSource::code, 0, 0); return refer(pc, target);
        case Section::Role::data:
        case Section::Role::constants:
            return set_load(pc, ImmediateSource::map_index_value, *maps_.find({section.index, 0}), target.offset);
        case Section::Role::maps:
        case Section::Role::legacy_maps:
            if (const auto map = maps_.find(target)) return set_load(pc, ImmediateSource::map_index, *map, 0);
            return routine_.refuse(pc, rejected, fmt::format("this address in {} is not a map's", section.name),
                                   "pass the address of the map itself");
        case Section::Role::other:
            return routine_.refuse(
                pc, unsupported,
                fmt::format("{} is in {}, which holds neither maps nor global data", relocation.name, section.name),
                "put it in .data, .bss or .rodata, or a section such as .data.NAME");
        }
    }

    void set_load(Pc pc, ImmediateSource source, uint32_t value, uint32_t offset) {
        routine_.slots[pc].src = opcodes::row_of(opcodes::immediates, source).code;
        routine_.slots[pc].imm = value;
        routine_.slots[pc + 1].imm = offset;
    }

    void refer(Pc pc, Location location) {
        const auto [target, target_pc] = routines_.find(location);
        if (target && target_pc == 0)
            routine_.references.push_back({pc, static_cast<uint32_t>(target - routines_.all().data())});
        else if (target == &routine_)  // Assembly can call a label that has no function's symbol.
            routine_.slots[pc].imm = target_pc - pc - 1;
        else
            routine_.refuse(pc, rejected, "no function starts at this instruction's target",
                            "call a function of this object");
    }

    Routine& routine_;
    Routines& routines_;
    const ElfFile& elf_;
    const MapTable& maps_;
};

class Linker {
public:
    Linker(std::span<const Routine> routines, std::string_view file)
        : routines_(routines), file_(file), starts_(routines.size()) {}

    Object::Entry link(uint32_t main) {
        const std::vector<uint32_t> order = lay_out(main);
        Object::Entry entry{.section = displayed(routines_[main].section->name),
                            .program = {.name = displayed(routines_[main].name), .hook = nullptr}};
        for (const uint32_t index : order) append(entry, routines_[index]);
        for (const uint32_t index : order) starts_[index].reset();
        if (entry.functions.size() != order.size()) entry.functions.clear();
        return entry;
    }

private:
    /// Depth first, as libbpf does, so that instruction numbers agree with the kernel's messages.
    std::vector<uint32_t> lay_out(uint32_t main) {
        std::vector<uint32_t> order;
        Pc size = 0;
        for (std::vector<uint32_t> waiting{main}; !waiting.empty();) {
            const uint32_t index = waiting.back();
            waiting.pop_back();
            if (starts_[index]) continue;
            const Routine& routine = routines_[index];
            linked_slots_ += routine.slots.size();
            if (linked_slots_ > max_linked_slots)
                throw Error(file_, fmt::format("its programs come to over {} instructions", max_linked_slots),
                            "split it into several objects");
            starts_[index] = size;
            size += routine.slots.size();
            order.push_back(index);
            for (auto it = routine.references.rbegin(); it != routine.references.rend(); ++it)
                waiting.push_back(it->routine);
        }
        return order;
    }

    void append(Object::Entry& entry, const Routine& routine) const {
        Program& program = entry.program;
        const Pc start = program.slots.size();
        program.slots.insert(program.slots.end(), routine.slots.begin(), routine.slots.end());
        program.origins.insert(program.origins.end(), routine.origins.begin(), routine.origins.end());
        for (Pc pc = start; pc < program.slots.size(); ++pc) program.origins[pc].instruction = pc;
        for (const auto [pc, target] : routine.references)
            program.slots[start + pc].imm = *starts_[target] - (start + pc) - 1;
        if (routine.type != 0) entry.functions.push_back({start, routine.type});
        if (routine.refusal && !entry.refusal) {
            entry.refusal = routine.refusal;
            entry.refusal->origin.instruction += start;
        }
    }

    std::span<const Routine> routines_;
    std::string_view file_;
    std::vector<std::optional<Pc>> starts_;  ///< In the program that is being linked.
    size_t linked_slots_ = 0;
};

bool is_in_text(const Routine& routine) { return routine.section->name == ".text"; }

}  // namespace

void relocate(Routines& routines, const ElfFile& elf, const MapTable& maps) {
    for (Routine& routine : routines.all()) Relocator(routine, routines, elf, maps).relocate();
}

std::vector<Object::Entry> link_programs(std::span<const Routine> routines, std::string_view file) {
    std::vector<bool> is_called(routines.size());
    for (const Routine& routine : routines)
        for (const auto& reference : routine.references)
            if (&routines[reference.routine] != &routine) is_called[reference.routine] = true;
    // .text is for subprograms, unless the author named no section at all.
    const bool has_only_text = std::ranges::all_of(routines, is_in_text);

    Linker linker(routines, file);
    std::vector<Object::Entry> programs;
    for (uint32_t index = 0; index < routines.size(); ++index) {
        const Routine& routine = routines[index];
        if (is_in_text(routine) ? has_only_text && !is_called[index] : routine.is_global || !is_called[index])
            programs.push_back(linker.link(index));
    }
    return programs;
}

}  // namespace weir::object
