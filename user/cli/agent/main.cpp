#include "user/cli/agent/commands.hpp"
#include "user/cli/dispatch.hpp"

namespace weir::cli {
namespace {

constexpr Command agent_commands[] = {
    {"key", "make or rotate a key, and print its public half", key_command},
    {"roster", "enrol a fleet's hosts, and rotate or revoke their keys", roster_command},
    {"pack", "link, verify and sign an agent, from its manifest", pack_command},
    {"inspect", "explain an agent, and check every signature", inspect_command},
    {"harden", "try an agent under simulated bad hosts, and propose assertions", harden_command},
    {"send", "start an agent on a journey", send_command},
    {"collect", "check what has come home, and show the answer", collect_command},
    {"where", "ask a journey's hosts which of them has the agent", where_command},
    {"cancel", "call an agent home", cancel_command},
    {"host", "take in agents, run them, and pass them on", host_command},
    {"status", "show a host's agents, domains and bills", status_command},
    {"evict", "end an agent's stay at a host", evict_command},
};

constexpr std::string_view agent_examples = R"(
  weir-agent pack retransmits.toml
  weir-agent send retransmits.agent
  weir-agent collect --wait 60s
)";

constexpr Tool agent_tool{"weir-agent", "sends programs round a fleet's kernels, and checks what comes back",
                          agent_commands, "options go after the command", agent_examples};

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) { return weir::cli::agent_tool.run(argc, argv); }
