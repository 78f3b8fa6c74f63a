// The operator's commands: `weir-agent host`, `status` and `evict`.
#include "user/host/daemon/host.hpp"

#include <fmt/core.h>

#include <csignal>

#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/arguments.hpp"
#include "user/host/custody/operator.hpp"
#include "user/host/visit/premises.hpp"

namespace weir::cli {
namespace {

constexpr const char* host_footer =
    R"(It logs lines of JSON on standard error. SIGINT and SIGTERM suspend its visits, which
resume when it starts again.
Exits with 0 after such a signal, and with 2 if it cannot start.

Example:
  weir-agent host /etc/weir/host.toml

  name = "web1"
  key = "host.key"
  roster = { file = "roster", signed_by = "weir:..." }
  carrier = "/var/spool/weir"
  [traffic.uplink]
  dev = "eth0"
  [owners.alice]
  key = "weir:..."
  policy = "observer.toml")";

constexpr const char* status_footer = R"(Run it as the host's user. The host need not be running.
Exits with 0 when done, and 2 if it cannot proceed.

Example:
  weir-agent status /etc/weir/host.toml --json)";

constexpr const char* evict_footer =
    R"(The agent goes on to its next host with what it has found so far, and its owner is told.
Exits with 0 when done, 1 if there is no such agent here, and 2 if it cannot proceed.

Example:
  weir-agent evict /etc/weir/host.toml 3fa85f64)";

void add_host_file(CLI::App& app, std::string& path) {
    app.add_option("FILE", path, "the host's TOML file")->required()->type_name("");
}

Stop& stop_on_signals() {
    static Stop stop;
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { stop.request(); });
    for (const int number : {SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
    return stop;
}

}  // namespace

int host_command(int argc, char** argv) {
    std::string path;
    bool only_checks = false;
    CLI::App app("Takes in agents, runs them within their owners' policies, and passes them on.", "weir-agent host");
    add_host_file(app, path);
    app.add_flag("--check", only_checks, "only read the file and its policies");
    app.footer(host_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    host::Premises premises;  // First, so that its workers are copies of a process that knows nothing.
    const host::HostSettings settings = host::read_host_settings(path);
    if (!only_checks)
        host::run_host(settings, premises, stop_on_signals(),
                       [](const std::string& line) { std::fputs(line.c_str(), stderr); });
    return exit_done;
}

int status_command(int argc, char** argv) {
    std::string path;
    size_t max_rows = 20;
    bool json = false;
    CLI::App app("Shows the agents that a host holds, and what its domains have spent.", "weir-agent status");
    add_host_file(app, path);
    add_rows_option(app, max_rows, "how many agents to show (20)");
    app.add_flag("--json", json, "report as JSON, with every agent");
    app.footer(status_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const host::HostStatus status = host::status_of(host::store_file_in(path));
    Output("-").write(json ? as_json(status) : as_text(status, max_rows));
    return exit_done;
}

int evict_command(int argc, char** argv) {
    std::string path, which;
    CLI::App app("Ends an agent's stay at a host, or its wait in the queue.", "weir-agent evict");
    add_host_file(app, path);
    app.add_option("JOURNEY", which, "the agent's name, or the start of its id")->required()->type_name("");
    app.footer(evict_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const auto journey = host::evict(host::store_file_in(path), which);
    if (!journey) {
        fmt::print(stderr, "weir-agent: {}: no such agent is waiting or running here\n", printable(which));
        return exit_refused;
    }
    Output("-").write(fmt::format("evicted {}\n", agent::short_hex(*journey)));
    return exit_done;
}

}  // namespace weir::cli
