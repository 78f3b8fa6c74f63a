// A plug-in for the bpf_conformance runner: conformance-plugin [MEMORY] [--interpreter]
//
// The program comes on standard input. It and the memory are bytes in hexadecimal, and r0 is printed the same way.
// By default the program is verified and compiled. With --interpreter it is only decoded, and checked as it runs.

#include <fmt/core.h>

#include <charconv>
#include <iostream>

#include "vm/base/error.hpp"
#include "vm/jit/engine.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir {
namespace {

constexpr uint64_t max_steps = 100'000'000;

std::vector<uint8_t> from_hex(std::string digits) {
    std::erase_if(digits, [](unsigned char c) { return std::isspace(c); });
    std::vector<uint8_t> bytes((digits.size() + 1) / 2);
    for (const char* pair = digits.c_str(); uint8_t& byte : bytes) {
        if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
            throw Error(std::string(pair, 2), "is not a byte");
        pair += 2;
    }
    return bytes;
}

Error at(Pc pc, std::string_view cause) { return {fmt::format("instruction {}", pc), cause}; }

uint64_t run_interpreted(const Program& program, std::span<uint8_t> memory) {
    const auto decoded = decode(program.slots);
    if (const auto* malformed = std::get_if<Malformed>(&decoded)) throw at(malformed->pc, malformed->cause);
    const Outcome outcome = interpret(std::get<Code>(decoded), *program.hook, {.memory = memory}, max_steps);
    if (outcome.fault) throw at(outcome.fault->pc, outcome.fault->cause);
    return outcome.result;
}

uint64_t run_compiled(const Program& program, std::span<uint8_t> memory) {
    const Judgement judgement = verify(program);
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw at(refusal->origin.instruction, refusal->cause);
    return run_on_memory(std::get<Verified>(judgement), memory, EngineKind::scalar);
}

uint64_t run(std::span<char*> arguments) {
    auto* engine = run_compiled;
    std::vector<uint8_t> memory;
    for (const std::string_view argument : arguments) {
        if (argument == "--interpreter")
            engine = run_interpreted;
        else if (argument.starts_with('-'))
            throw Error(argument, "there is no such option", "the only one is --interpreter");
        else
            memory = from_hex(std::string(argument));
    }
    const std::vector<uint8_t> bytes = from_hex({std::istreambuf_iterator<char>(std::cin), {}});
    return engine({.hook = &memory_hook,
                   .slots = slots_from(bytes, "standard input"),
                   .memory_size = static_cast<uint32_t>(memory.size())},
                  memory);
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) try {
    fmt::print("{:x}\n", weir::run({argv + 1, argv + argc}));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
