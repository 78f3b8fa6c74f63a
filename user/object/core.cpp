#include "user/object/core.hpp"

#include <linux/bpf.h>

#include <set>

#include "user/object/layouts.hpp"
#include "vm/base/digits.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::object {
namespace {

/// The call that libbpf leaves in place of an access to a missing field. No helper has this number.
constexpr Slot poison{.opcode = BPF_JMP | BPF_CALL, .imm = 0xbad2310};

/// Unwinds one relocation.
struct Unsupported {
    std::string cause;
    std::string remedy;
};

/// One field, as the program declared it and as the kernel has it.
struct Match {
    std::string name;
    const BtfType* declared;
    const Member* member = nullptr;       ///< Null for an element.
    std::optional<Layout::Field> actual;  ///< Its offset counts from the root.

    uint32_t actual_size() const { return actual->size * std::max(actual->count, 1U); }
    uint32_t actual_bits() const { return actual->bit_size != 0 ? actual->bit_size : actual_size() * 8; }
    bool is_bit_field() const { return actual->bit_size != 0 || (member && member->bit_size != 0); }
};

/// `struct iphdr___old` is another declaration of `struct iphdr`.
std::string_view without_flavour(std::string_view name) { return name.substr(0, name.find("___", 1)); }

bool accesses_memory(const Slot& slot) {
    const unsigned kind = BPF_CLASS(slot.opcode);
    return kind == BPF_LDX || kind == BPF_ST || kind == BPF_STX;
}

class FieldRelocator {
public:
    FieldRelocator(Routine& routine, const Types& types, std::string_view file)
        : routine_(routine), types_(types), file_(file) {}

    void relocate(std::span<const CoreRelocation> relocations) {
        for (const CoreRelocation& relocation : relocations) {
            if (relocation.kind == BPF_CORE_FIELD_LSHIFT_U64) shifted_.emplace(relocation.root, relocation.path);
            if (relocation.kind == BPF_CORE_FIELD_EXISTS) tested_.emplace(relocation.root, relocation.path);
        }
        for (const CoreRelocation& relocation : relocations) {
            try {
                apply(relocation);
            } catch (const Unsupported& unsupported) {
                return routine_.refuse(relocation.pc, Refusal::Kind::unsupported, unsupported.cause,
                                       unsupported.remedy);
            }
        }
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        damaged(file_, "a CO-RE relocation in {} {}", routine_.name, cause);
    }

    void apply(const CoreRelocation& relocation) {
        if (relocation.kind == BPF_CORE_TYPE_ID_LOCAL) return;
        const BtfType& root = types_.plain(relocation.root);
        const Layout* layout = root.has_fields() ? find_layout(without_flavour(root.name)) : nullptr;
        if (!layout)
            throw Unsupported{fmt::format("CO-RE relocation on {}, which may differ between kernels",
                                          root.name.empty() ? "an unnamed type" : root.name),
                              "use CO-RE only on the context and on packet headers"};
        if (relocation.kind == BPF_CORE_TYPE_EXISTS) return patch(relocation.pc, 1);
        if (relocation.kind == BPF_CORE_TYPE_SIZE) return patch(relocation.pc, layout->size);
        if (relocation.kind > BPF_CORE_FIELD_RSHIFT_U64)
            throw Unsupported{fmt::format("CO-RE relocation that needs a kernel's own BTF for {}", root.name),
                              "ask only for fields, and for a type's existence or size"};
        apply_to_field(relocation, follow(relocation.path, root, *layout));
    }

    void apply_to_field(const CoreRelocation& relocation, const Match& match) {
        const Pc pc = relocation.pc;
        const std::pair field(relocation.root, relocation.path);
        if (relocation.kind == BPF_CORE_FIELD_EXISTS) return patch(pc, match.actual.has_value());
        if (!match.actual && tested_.contains(field)) {
            routine_.slots[pc] = poison;  // The verifier will find that the test guards it.
            return;
        }
        if (!match.actual)
            throw Unsupported{fmt::format("CO-RE relocation on {}, which weir does not know", match.name),
                              "name the field as the kernel's headers do"};
        switch (relocation.kind) {
        case BPF_CORE_FIELD_BYTE_SIZE: return patch(pc, match.actual_size());
        case BPF_CORE_FIELD_SIGNED: return patch(pc, 0);
        case BPF_CORE_FIELD_LSHIFT_U64: return patch(pc, 64 - match.actual->first_bit - match.actual_bits());
        case BPF_CORE_FIELD_RSHIFT_U64: return patch(pc, 64 - match.actual_bits());
        default:
            // BPF_CORE_READ_BITFIELD asks for the size and the shifts as well. A plain access has them compiled in.
            if (shifted_.contains(field)) return patch(pc, match.actual->offset);
            if (match.is_bit_field()) return patch(pc, offset_for_fixed_shifts(match));
            resize_access(routine_.slots[pc], match);
            return patch(pc, match.actual->offset);
        }
    }

    uint32_t take_index(std::string_view& path) const {
        const size_t colon = path.find(':');
        const auto index = whole_number<uint16_t>(path.substr(0, colon));
        if (!index) fail("has a bad path");
        path.remove_prefix(colon == path.npos ? path.size() : colon + 1);
        return *index;
    }

    Match follow(std::string_view path, const BtfType& root, const Layout& layout) const {
        Match match{.name = std::string(layout.name),
                    .declared = &root,
                    .actual = Layout::Field{{}, take_index(path) * layout.size, layout.size, 0, layout.name}};
        while (!path.empty()) {
            const uint32_t index = take_index(path);
            if (match.declared->kind == BtfType::Kind::array)
                enter_element(match, index);
            else if (match.declared->has_fields() && index < match.declared->members.size())
                enter_member(match, match.declared->members[index]);
            else
                fail("leads outside its type");
        }
        if (match.member && match.member->name.empty()) match.actual.reset();
        return match;
    }

    void enter_element(Match& match, uint32_t index) const {
        match.name += fmt::format("[{}]", index);
        match.declared = &types_.plain(match.declared->target);
        match.member = nullptr;
        if (match.actual && index < match.actual->count)
            match.actual = Layout::Field{{}, match.actual->offset + index * match.actual->size, match.actual->size};
        else
            match.actual.reset();
    }

    void enter_member(Match& match, const Member& member) const {
        match.declared = &types_.plain(member.type);
        match.member = &member;
        if (member.name.empty()) return;
        match.name += fmt::format(".{}", member.name);
        const Layout* layout = match.actual ? find_layout(match.actual->layout) : nullptr;
        const Layout::Field* field = layout ? layout->find(member.name) : nullptr;
        if (!field) return match.actual.reset();
        const uint32_t base = match.actual->offset;
        match.actual = *field;
        match.actual->offset += base;
    }

    /// Where a word must start for the field to be the same bits of it as the program expects.
    static uint32_t offset_for_fixed_shifts(const Match& match) {
        const uint32_t word_bits = std::max(match.declared->size * 8, 8U);
        const bool is_declared_so = match.member && match.member->bit_size == match.actual_bits();
        const int64_t start = int64_t{match.actual->offset} * 8 + match.actual->first_bit -
                              (is_declared_so ? match.member->bit_offset % word_bits : 0);
        if (!is_declared_so || start < 0 || start % 8 != 0)
            throw Unsupported{fmt::format("{} is declared with other bits than the kernel's", match.name),
                              "read it with BPF_CORE_READ_BITFIELD, or declare the bits before it too"};
        return start / 8;
    }

    static void resize_access(Slot& slot, const Match& match) {
        const BtfType& declared = *match.declared;
        if (!accesses_memory(slot) || declared.size == match.actual_size()) return;
        if (declared.has_fields() || declared.kind == BtfType::Kind::array) return;
        const auto* width = std::ranges::find(opcodes::sizes, match.actual_size(), &opcodes::Row<uint8_t>::meaning);
        const bool is_whole = BPF_MODE(slot.opcode) == BPF_MEM && declared.size <= 8 &&
                              std::has_single_bit(declared.size) &&
                              BPF_SIZE(slot.opcode) == opcodes::row_of(opcodes::sizes, declared.size).code;
        if (!is_whole || declared.is_signed || width == std::end(opcodes::sizes))
            throw Unsupported{
                fmt::format("{} is declared with {} bytes, but has {}", match.name, declared.size, match.actual_size()),
                "declare it as the kernel's headers do"};
        slot.opcode = BPF_CLASS(slot.opcode) | BPF_MEM | width->code;
    }

    void patch(Pc pc, uint32_t value) {
        Slot& slot = routine_.slots[pc];
        const unsigned kind = BPF_CLASS(slot.opcode);
        if (accesses_memory(slot) && value <= INT16_MAX)
            slot.offset = value;
        else if ((kind == BPF_ALU || kind == BPF_ALU64) && BPF_SRC(slot.opcode) == BPF_K)
            slot.imm = value;
        else
            fail("does not fit its instruction");
    }

    Routine& routine_;
    const Types& types_;
    std::string_view file_;
    /// The fields whose shifts, and whose existence, the routine asks for.
    std::set<std::pair<TypeId, std::string_view>> shifted_;
    std::set<std::pair<TypeId, std::string_view>> tested_;
};

}  // namespace

void relocate_core(Routine& routine, std::span<const CoreRelocation> relocations, const Types& types,
                   std::string_view file) {
    FieldRelocator(routine, types, file).relocate(relocations);
}

}  // namespace weir::object
