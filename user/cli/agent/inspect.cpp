// `weir-agent inspect`.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/agent/chain.hpp"
#include "user/agent/files.hpp"
#include "user/agent/limits.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/description.hpp"
#include "user/cli/arguments.hpp"

namespace weir::cli {

int inspect_command(int argc, char** argv) {
    std::string path;
    CLI::App app("Explains an agent, and checks every signature in it.", "weir-agent inspect");
    app.add_option("FILE", path)->required();
    if (!parse_arguments(app, argc, argv)) return exit_done;
    const agent::Bundle bundle = agent::read_bundle(agent::read_whole(path, agent::max_bundle_size), path);
    const auto flaw = agent::flaw_in(bundle);
    const agent::Cargo cargo = agent::read_code(bundle.cargo, bundle.charter.body);
    Output("-").write(charter_text(bundle.charter, &cargo) + trail_text(bundle) +
                      under_heading("flaw", flaw.value_or("")));
    return flaw ? exit_refused : exit_done;
}

}  // namespace weir::cli
