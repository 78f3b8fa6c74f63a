// `weir asm` and `weir disasm`: between the forms of a program that people read and those that machines load. Only what
// is well formed is translated. Whether it is safe is for `weir verify` to say.

#include <unistd.h>

#include "user/capture/output.hpp"
#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/object/program_file.hpp"
#include "vm/classic/check.hpp"
#include "vm/classic/listing.hpp"
#include "vm/program/drawing.hpp"

namespace weir::cli {
namespace {

enum class Form : uint8_t { bytecode, assembly, graph };

std::string translated(const Object::Entry& entry, Form form) {
    const Program& program = entry.program;
    if (entry.refusal && program.slots.empty()) throw Refusal(*entry.refusal);
    const Code code = well_formed(program, decode(program.slots));
    if (form == Form::assembly) return annotated_assembly(program, code);
    if (form == Form::graph) return graphviz(program, code, well_formed(program, flow_graph(code)));
    return {reinterpret_cast<const char*>(program.slots.data()), program.slots.size() * sizeof(Slot)};
}

std::string translated(const classic::Filter& filter, Form form) {
    if (const auto refusal = classic::check(filter, classic::Dialect::libpcap)) throw Refusal(*refusal);
    return print_listing(filter,
                         form == Form::bytecode ? classic::ListingForm::decimal : classic::ListingForm::mnemonics);
}

/// `form` is read once the arguments are parsed, since they may change it.
int translate(CLI::App& app, int argc, char** argv, const Form& form) {
    std::string path, only, destination = "-";
    bool to_ebpf = false;
    app.add_option("FILE", path, program_file_help)->required();
    app.add_option("-o,--output", destination, "write here, and not to standard output")->type_name("FILE");
    app.add_option("--program", only, "take this program alone from an object")->type_name("NAME");
    app.add_flag("--ebpf", to_ebpf, "lower a classic filter to eBPF first");
    if (!parse_arguments(app, argc, argv)) return exit_done;

    Input input(path);
    const ProgramFile file = read_program_file(input);
    const std::span entries = only.empty() ? std::span(file.object.programs) : std::span(&file.program_named(only), 1);
    if (form == Form::bytecode && entries.size() != 1)
        throw Error(file.name, "is not one program", "choose one with --program");
    std::string text;
    for (const Object::Entry& entry : entries) {
        try {
            if (file.is_elf && form == Form::assembly)
                text += "# " + printable(entry.program.name + " in section " + entry.section) + '\n';
            text += file.filter && !to_ebpf && form != Form::graph ? translated(*file.filter, form)
                                                                   : translated(entry, form);
        } catch (const Refusal& refusal) {
            std::fputs(file.explain(entry.program, refusal).c_str(), stderr);
            return exit_refused;
        }
    }

    if (destination == "-" && isatty(STDOUT_FILENO) != 0 && text.find('\0') != text.npos)
        throw Error("standard output", "is a terminal, and bytecode is not text", "name a file with -o");
    Output output(destination, Protected(input));
    output.write(text);
    output.close();
    return exit_done;
}

}  // namespace

int asm_command(int argc, char** argv) {
    CLI::App app("Turns eBPF assembly into raw bytecode, or a classic listing into the form of tcpdump -ddd.",
                 "weir asm");
    app.footer(
        "Exits with 0 when done, 1 if the program is refused, and 2 if it cannot proceed.\n\n"
        "Examples:\n  echo 'mov r0, 0; exit' | weir asm - -o drop.bin\n  tcpdump -d 'tcp port 80' | weir asm -");
    return translate(app, argc, argv, Form::bytecode);
}

int disasm_command(int argc, char** argv) {
    CLI::App app("Turns an object or bytecode into assembly, or a classic listing into the form of tcpdump -d.",
                 "weir disasm");
    Form form = Form::assembly;
    app.add_flag_callback("--graph", [&] { form = Form::graph; }, "draw the flow graph, for Graphviz");
    app.footer(
        "Exits with 0 when done, 1 if the program is refused, and 2 if it cannot proceed.\n\n"
        "Examples:\n  tcpdump -ddd 'tcp port 80' | weir disasm --ebpf -\n"
        "  weir disasm flows.o --graph | dot -Tsvg >flows.svg");
    return translate(app, argc, argv, form);
}

}  // namespace weir::cli
