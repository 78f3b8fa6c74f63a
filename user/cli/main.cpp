#include "user/cli/commands.hpp"

namespace weir::cli {
namespace {

constexpr Command commands[] = {
    {"dump", "filter a capture or an interface, with tcpdump's command line", dump_command, 1},
    {"learn", "find a filter expression from example packets", learn_command},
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

constexpr std::string_view first_examples = R"(
  weir dump -r in.pcap tcp port 443
  weir run flows.o -r in.pcap
  weir attach flows.o --dev eth0 --for 30s
)";

constexpr Tool tool{"weir", "a packet filter and safe-code machine", commands, "tcpdump's flags go after: weir dump",
                    first_examples};

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) { return weir::cli::tool.run(argc, argv); }
