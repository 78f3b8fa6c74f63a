#include <fmt/core.h>

#include <unordered_map>

#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/isa/encoding.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir {
namespace {

/// What each mnemonic says about its instruction, with the operands left to fill in.
std::unordered_map<std::string, Instruction> make_mnemonics() {
    std::unordered_map<std::string, Instruction> all = {
        {"lddw", LoadImmediate{}}, {"ja", Jump{}}, {"ja32", Jump{0, true}}, {"call", CallHelper{0}}, {"exit", Exit{}}};
    const auto add = [&](std::string_view first, std::string_view second, const Instruction& instruction) {
        all.emplace(fmt::format("{}{}", first, second), instruction);
    };
    for (const Width width : {Width::w32, Width::w64}) {
        const bool narrow = width == Width::w32;
        for (const auto& row : opcodes::alu)
            if (row.meaning != AluOp::movsx32 || !narrow)
                add(mnemonic(row.meaning, width), "", Alu{row.meaning, width});
        for (const auto& row : opcodes::conditions)
            add(row.name, narrow ? "32" : "", Branch{row.meaning, width, r0, 0});
        for (const auto& row : opcodes::atomics) {
            const std::string name = fmt::format("{}{}", row.name, narrow ? "32" : "");
            const uint8_t size = narrow ? 4 : 8;
            add("lock ", name, Atomic{row.meaning, size, {}, r0, opcodes::always_fetches(row.meaning)});
            add("lock fetch ", name, Atomic{row.meaning, size, {}, r0, true});
        }
    }
    for (const auto& row : opcodes::swaps)
        for (const uint8_t size : {2, 4, 8}) add(row.name, std::to_string(size * 8), ByteSwap{row.meaning, size});
    for (const auto& row : opcodes::sizes) {
        add("ldx", row.name, Load{row.meaning});
        add("st", row.name, Store{row.meaning, {}, 0});
        add("stx", row.name, Store{row.meaning, {}, r0});
        if (row.meaning == 8) continue;
        add("ldxs", row.name, Load{row.meaning, r0, {}, true});
        add("ldabs", row.name, PacketLoad{row.meaning});
        add("ldind", row.name, PacketLoad{row.meaning, r0});
    }
    return all;
}

class Assembler {
public:
    Assembler(std::string_view text, std::string_view file) : in_(text, file), file_(file) {}

    Assembled run(const DirectiveReader& directive) {
        while (in_.next_line()) {
            if (directive && directive(in_)) continue;
            do statement();
            while (in_.take(";"));
            if (!in_.take("#")) in_.expect_end();
        }
        for (const Reference& reference : references_) resolve(reference);
        return std::move(out_);
    }

private:
    /// A target, by name or else by distance.
    struct Reference {
        Pc from;
        std::string label;
        int64_t distance;
    };

    void statement() {
        if (in_.at_end() || in_.peek() == '#') return;
        std::string name = in_.word();
        while (!name.empty() && in_.take(":")) {
            if (!labels_.emplace(name, here()).second) in_.fail(fmt::format("the label {} is defined twice", name));
            if (in_.at_end() || in_.peek() == '#' || in_.peek() == ';') return;
            name = in_.word();
        }
        if (name.empty()) in_.fail_expecting("an instruction");
        while (name == "lock" || name == "lock fetch") name += ' ' + in_.word();

        static const auto mnemonics = make_mnemonics();
        const auto found = mnemonics.find(name);
        if (found == mnemonics.end()) in_.fail(fmt::format("there is no instruction '{:.40}'", name));
        append(std::visit([this](auto blank) -> Instruction { return this->with_operands(blank); }, found->second));
        if (std::holds_alternative<LoadImmediate>(out_.code.back())) append(Filler{});
    }

    Alu with_operands(Alu in) {
        in.dst = reg();
        if (in.op == AluOp::neg) return in;
        in_.expect(",");
        in.src = opcodes::extends_sign(in.op) ? reg() : operand(in.width);
        return in;
    }
    ByteSwap with_operands(ByteSwap in) {
        in.dst = reg();
        return in;
    }
    LoadImmediate with_operands(LoadImmediate in) {
        in.dst = reg();
        in_.expect(",");
        for (const auto& row : opcodes::immediates)
            if (in.source == LoadImmediate::Source::number && in_.take(row.name)) in.source = row.meaning;
        in.value = in_.number(64);
        return in;
    }
    Load with_operands(Load in) {
        in.dst = reg();
        in_.expect(",");
        in.from = address();
        return in;
    }
    Store with_operands(Store in) {
        in.to = address();
        in_.expect(",");
        in.src = in.src.reg ? Operand(reg()) : immediate(in.size == 8 ? Width::w64 : Width::w32);
        return in;
    }
    Atomic with_operands(Atomic in) {
        in.at = address();
        in_.expect(",");
        in.src = reg();
        return in;
    }
    PacketLoad with_operands(PacketLoad in) {
        if (in.index) {
            in.index = reg();
            in_.expect(",");
        }
        in.offset = immediate(Width::w32);
        return in;
    }
    Jump with_operands(Jump in) {
        target();
        return in;
    }
    Branch with_operands(Branch in) {
        in.left = reg();
        in_.expect(",");
        in.right = operand(in.width);
        in_.expect(",");
        target();
        return in;
    }
    Instruction with_operands(CallHelper) {
        if (in_.take("kernel")) return CallKernel{immediate(Width::w32)};
        if (!in_.take("local")) return CallHelper{operand(Width::w32)};
        target();
        return CallLocal{};
    }
    static Instruction with_operands(const Instruction& without_any) { return without_any; }

    Reg reg() {
        in_.take("%");
        static constexpr std::string_view names[] = {"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10"};
        for (uint8_t number = 0; number < register_count; ++number)
            if (in_.take(names[number])) return static_cast<Reg>(number);
        in_.fail_expecting("a register from r0 to r10");
    }

    int32_t immediate(Width width) {
        const auto value = static_cast<int64_t>(in_.number(32));
        if (width == Width::w64 && value != static_cast<int32_t>(value))
            in_.fail(fmt::format("{:#x} would be sign-extended to 64 bits", value),
                     fmt::format("write {} if that is meant, or load it with lddw", static_cast<int32_t>(value)));
        return static_cast<int32_t>(value);
    }

    Operand operand(Width width) { return in_.peek() == 'r' || in_.peek() == '%' ? Operand(reg()) : immediate(width); }

    Address address() {
        in_.expect("[");
        const Reg base = reg();
        const int64_t offset = in_.peek() == '+' || in_.peek() == '-' ? in_.number(32) : 0;
        if (offset != static_cast<int16_t>(offset)) in_.fail("an offset must be from -32768 to 32767");
        in_.expect("]");
        return {base, static_cast<int16_t>(offset)};
    }

    void target() {
        if (in_.peek() == '+' || in_.peek() == '-') {
            references_.push_back({here(), {}, static_cast<int64_t>(in_.number(32))});
            return;
        }
        references_.push_back({here(), in_.word(), 0});
        if (references_.back().label.empty()) in_.fail_expecting("a label, or a distance such as +2");
    }

    void resolve(const Reference& reference) {
        const auto fail = [&](std::string_view cause, std::string_view remedy = {}) {
            throw Error(fmt::format("{}:{}", file_, out_.lines[reference.from]), cause, remedy);
        };
        int64_t to = reference.from + 1 + reference.distance;
        if (!reference.label.empty()) {
            if (!labels_.contains(reference.label)) fail(fmt::format("there is no label {:.40}", reference.label));
            to = labels_[reference.label];
        }
        if (to < 0 || to >= here() || std::holds_alternative<Filler>(out_.code[to]))
            fail("the target is not an instruction of this program");
        Instruction& instruction = out_.code[reference.from];
        const auto* jump = std::get_if<Jump>(&instruction);
        const bool far = (jump && jump->far) || std::holds_alternative<CallLocal>(instruction);
        if (!far && !in_reach(reference.from, to)) fail("the target is over 32,767 slots away", "go there with ja32");
        *target_of(instruction) = to;
    }

    Pc here() const { return out_.code.size(); }
    void append(const Instruction& instruction) {
        if (here() == max_program_size) in_.fail(fmt::format("the program is over {} slots long", max_program_size));
        out_.code.push_back(instruction);
        out_.lines.push_back(in_.line());
    }

    Scanner in_;
    std::string_view file_;
    Assembled out_;
    std::unordered_map<std::string, Pc> labels_;
    std::vector<Reference> references_;
};

}  // namespace

Assembled assemble(std::string_view text, std::string_view file, const DirectiveReader& directive) {
    return Assembler(text, file).run(directive);
}

}  // namespace weir
