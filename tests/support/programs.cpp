#include "tests/support/programs.hpp"

#include "tests/support/test.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::test {
namespace {

class ProgramWriter {
public:
    ProgramWriter(Random& random, const Hook& hook) : random_(random), has_memory_(&hook == &memory_hook) {}

    std::string run() {
        line("mov r6, r1");
        for (int offset = 8; offset <= 32; offset += 8) line("stdw [r10-{}], {}", offset, immediate());
        for (const int number : {9, 8, 7, 0}) line("{}; mov r{}, r0", input(), number);
        statements(random_.between(2, 12), 2);
        for (const int number : {7, 8, 9}) line("mul r0, 31; xor r0, r{}", number);
        line("exit");
        if (calls_) {
            line("function: mov r0, r2; mov r7, r2; stxdw [r10-8], r7");
            line("{}; ldxdw r7, [r10-8]; lock add [r1], r7; exit", arithmetic("r0", "r7"));
        }
        return text_;
    }

private:
    void statements(unsigned count, unsigned depth) {
        for (unsigned i = 0; i < count; ++i) statement(depth);
    }

    void statement(unsigned depth) {
        const unsigned choice = random_.below(100);
        if (choice < 45) return line("{}", arithmetic(reg(), reg()));
        if (choice < 55) return line("{}", input());
        if (choice < 58) return line("lddw {}, {}", reg(), awkward_number(random_));
        if (choice < 61) return line("{}{} {}", random_.pick(opcodes::swaps).name, 16 << random_.below(3), reg());
        if (choice < 70) return stack_access();
        if (choice < 75) return indexed_access();
        if (choice < 77) return call();
        if (depth == 0) return;
        choice < 97 ? branch(depth - 1) : loop();
    }

    std::string arithmetic(const std::string& dst, const std::string& src) {
        const AluOp op = random_.pick(opcodes::alu).meaning;
        const std::string name = mnemonic(op, op == AluOp::movsx32 || random_.percent(40) ? Width::w64 : Width::w32);
        if (op == AluOp::neg) return fmt::format("{} {}", name, dst);
        return fmt::format("{} {}, {}", name, dst,
                           opcodes::extends_sign(op) || random_.percent(50) ? src : immediate());
    }

    std::string input() {
        if (has_memory_) return fmt::format("ldx{} r0, [r6+{}]", random_.pick(opcodes::sizes).name, random_.below(25));
        if (random_.percent(10)) return "ldxw r0, [r6]";
        return fmt::format("ldabs{} {}", "bhw"[random_.below(3)], random_.below(random_.percent(90) ? 50 : 140));
    }

    void stack_access() {
        const auto& size = opcodes::sizes[random_.percent(60) ? 3 * random_.below(2) : random_.below(4)];
        const std::string place = fmt::format("[r10-{}]", size.meaning * random_.between(1, 33 / size.meaning));
        const unsigned choice = random_.below(10);
        if (choice < 4) return line("stx{} {}, {}", size.name, place, reg());
        if (choice < 8 || size.meaning < 4)
            return line("ldx{}{} {}, {}", size.meaning < 8 && random_.percent(20) ? "s" : "", size.name, reg(), place);
        line("lock {}{}{} {}, {}", random_.percent(50) ? "fetch " : "", random_.pick(opcodes::atomics).name,
             size.meaning == 4 ? "32" : "", place, reg());
    }

    /// Safe only if what the verifier knows of the index is enough.
    void indexed_access() {
        const std::string index = reg();
        if (random_.percent(80)) line("and {}, {}", index, random_.below(36));
        if (!has_memory_ && random_.percent(70))
            return line("ldind{} {}, {}", "bhw"[random_.below(3)], index, random_.below(30));
        line("mov r1, {}; add r1, {}", has_memory_ && random_.percent(50) ? "r6" : "r10; sub r1, 32", index);
        random_.percent(50) ? line("ldxb {}, [r1]", reg()) : line("stxb [r1], {}", reg());
    }

    void call() {
        line("mov r1, r10; sub r1, 16; mov r2, {}; call local function", reg());
        calls_ = true;
    }

    void branch(unsigned depth) {
        const int label = labels_++;
        line("{}{} {}, {}, else{}", random_.pick(opcodes::conditions).name, random_.percent(60) ? "32" : "", reg(),
             random_.percent(40) ? reg() : immediate(), label);
        statements(random_.between(1, 3), depth);
        random_.percent(15) ? line("exit") : line("ja end{}", label);
        line("else{}:", label);
        statements(random_.below(3), depth);
        line("end{}:", label);
    }

    void loop() {
        const int label = labels_++;
        line("mov r2, {}; and r2, 7; loop{}: {}", reg(), label, arithmetic(reg(), "r2"));
        line("add r2, 1; jlt r2, {}, loop{}", random_.below(12), label);
    }

    std::string reg() { return fmt::format("r{}", "0789"[random_.below(4)]); }
    std::string immediate() { return std::to_string(static_cast<int32_t>(awkward_number(random_))); }

    template <class... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
    }

    Random& random_;
    bool has_memory_;
    std::string text_;
    int labels_ = 0;
    bool calls_ = false;
};

}  // namespace

Program assembled(std::string_view source, const Hook& hook, uint32_t memory_size) {
    return {
        .name = std::string(source), .hook = &hook, .slots = encode(assemble(source).code), .memory_size = memory_size};
}

Verified accepted(const Program& program) {
    Judgement judgement = verify(program);
    if (const auto* refusal = std::get_if<Refusal>(&judgement))
        fail_test(
            fmt::format("instruction {}: {}, in:\n{}", refusal->origin.instruction, refusal->cause, program.name));
    return std::get<Verified>(std::move(judgement));
}

uint64_t awkward_number(Random& random) {
    constexpr unsigned powers[] = {5, 6, 7, 8, 15, 16, 31, 32, 63};
    const uint64_t nudge = random.below(5) - uint64_t{2};
    switch (random.below(5)) {
    case 0: return nudge;
    case 1: return random.below(70);
    case 2: return (uint64_t{1} << random.pick(powers)) + nudge;
    case 3: return nudge - (uint64_t{1} << random.pick(powers));
    default: {
        const uint64_t noise = random.next();
        return noise >> random.below(64);
    }
    }
}

Program random_program(Random& random, const Hook& hook, uint32_t memory_size) {
    return assembled(ProgramWriter(random, hook).run(), hook, memory_size);
}

}  // namespace weir::test
