#include "tests/support/programs.hpp"

#include "tests/support/test.hpp"
#include "tools/fuzz/generate/programs.hpp"
#include "vm/isa/assembly.hpp"

namespace weir::test {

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

Program random_program(Random& random, const Hook& hook, uint32_t memory_size) {
    Program program = fuzz::random_program(random, hook, fuzz::Style::filter);
    program.name = disassemble(well_formed(program, decode(program.slots)));
    program.memory_size = memory_size;
    return program;
}

}  // namespace weir::test
