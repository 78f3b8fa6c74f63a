// `weir asm` and `weir disasm`: between the forms of a program that people read and those that machines load.

#include <unistd.h>

#include "user/capture/output.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/object/program_file.hpp"
#include "vm/classic/check.hpp"
#include "vm/classic/listing.hpp"
#include "vm/isa/assembly.hpp"

namespace weir::cli {
namespace {

struct Translation {
    std::string input;
    std::string output = "-";
    bool to_ebpf = false;

    bool parse(CLI::App& app, int argc, char** argv) {
        app.add_option("FILE", input, "a classic listing, eBPF assembly or raw bytecode; - is standard input")
            ->required();
        app.add_option("-o,--output", output, "write here, and not to standard output")->type_name("FILE");
        app.add_flag("--ebpf", to_ebpf, "lower a classic filter to eBPF first");
        return parse_arguments(app, argc, argv);
    }

    /// Only what is well formed is translated. Whether it is safe is for `weir verify` to say.
    int run(classic::ListingForm form, std::string (*from_ebpf)(const Code&)) const {
        Input source(input);
        const ProgramFile file = read_program_file(source);
        const auto finish = [&](std::string_view text) {
            Output destination(output, &source);
            destination.write(text);
            destination.close();
            return exit_done;
        };
        const auto refuse = [&](const Refusal& refusal) {
            std::fputs(file.explain(refusal).c_str(), stderr);
            return exit_refused;
        };

        if (const auto* filter = std::get_if<classic::Filter>(&file.content); filter && !to_ebpf) {
            const auto refusal = classic::check(*filter, classic::Dialect::libpcap);
            return refusal ? refuse(*refusal) : finish(classic::print_listing(*filter, form));
        }
        const auto lowered = file.program();
        if (const auto* refusal = std::get_if<Refusal>(&lowered)) return refuse(*refusal);
        const auto& program = std::get<Program>(lowered);
        const auto decoded = decode(program.slots);
        if (const auto* malformed = std::get_if<Malformed>(&decoded))
            return refuse({program.origin(malformed->pc), malformed->cause});
        const std::string translated = from_ebpf(std::get<Code>(decoded));
        if (output == "-" && isatty(STDOUT_FILENO) != 0 && translated.find('\0') != translated.npos)
            throw Error("standard output", "is a terminal, and bytecode is not text", "name a file with -o");
        return finish(translated);
    }
};

std::string bytecode(const Code& code) {
    const std::vector<Slot> slots = encode(code);
    return {reinterpret_cast<const char*>(slots.data()), slots.size() * sizeof(Slot)};
}

}  // namespace

int asm_command(int argc, char** argv) {
    CLI::App app("Turns eBPF assembly into raw bytecode, or a classic listing into the form of tcpdump -ddd.",
                 "weir asm");
    app.footer("Example:\n  echo 'mov r0, 0; exit' | weir asm - -o drop.bin");
    Translation translation;
    return translation.parse(app, argc, argv) ? translation.run(classic::ListingForm::decimal, bytecode) : exit_done;
}

int disasm_command(int argc, char** argv) {
    CLI::App app("Turns raw eBPF bytecode into assembly, or a classic listing into the form of tcpdump -d.",
                 "weir disasm");
    app.footer("Example:\n  tcpdump -ddd 'tcp port 80' | weir disasm --ebpf -");
    Translation translation;
    return translation.parse(app, argc, argv) ? translation.run(classic::ListingForm::mnemonics, disassemble)
                                              : exit_done;
}

}  // namespace weir::cli
