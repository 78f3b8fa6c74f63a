#include <fmt/core.h>

#include <cstdio>

#include "user/capture/output.hpp"
#include "user/cli/commands.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

constexpr int exit_failed = 2;

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(int argc, char** argv);
    int failure_status = exit_failed;
};

constexpr Command commands[] = {
    {"dump", "filter a capture or an interface, with tcpdump's command line", dump_command, 1},
    {"verify", "prove that a program is safe, and bound its cost", verify_command},
    {"run", "run a program over a capture, and report its verdicts and maps", run_command},
    {"attach", "run a program or a filter in the kernel, at XDP, tc, a socket or a cgroup", attach_command},
    {"list", "show what is attached where", list_command},
    {"maps", "show, watch and change the maps of what is attached", maps_command},
    {"detach", "remove what is attached", detach_command},
    {"domains", "run several programs, each within its share of instructions and memory", domains_command},
    {"asm", "assemble eBPF or a classic listing", asm_command},
    {"disasm", "disassemble eBPF or a classic listing", disasm_command},
};

std::string help() {
    std::string text = "weir: a packet filter and safe-code machine\n\nUsage: weir COMMAND [ARGUMENTS]\n\n";
    for (const Command& command : commands) text += fmt::format("  {:8}{}\n", command.name, command.summary);
    return text + "\nweir COMMAND --help describes each, and weir --version prints the version.\n";
}

int run_without_command(int argc, char** argv) {
    const std::string_view word = argc > 0 ? argv[0] : "";
    if (word.empty()) {
        std::fputs(help().c_str(), stderr);
        return exit_failed;
    }
    if (word == "--version")
        Output("-").write(fmt::format("weir {}\n", version));
    else if (word == "--help" || word == "-h" || word == "help")
        Output("-").write(help());
    else
        throw Error(word, "there is no such command",
                    word[0] == '-' ? "tcpdump's flags go after: weir dump" : "see weir --help");
    return 0;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
    weir::cli::Command chosen{.run = weir::cli::run_without_command};
    for (const auto& command : weir::cli::commands)
        if (argc > 1 && command.name == argv[1]) chosen = command;
    try {
        return chosen.run(argc - 1, argv + 1);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "weir: %s\n", error.what());
        return chosen.failure_status;
    }
}
