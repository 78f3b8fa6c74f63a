// `weir-agent pack`.
#include "user/agent/packing/pack.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/agent/files.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/description.hpp"
#include "user/cli/agent/home.hpp"
#include "user/cli/arguments.hpp"

namespace weir::cli {
namespace {

/// A slip after --out must not cost a manifest, a key or a returned journey.
void check_replaceable(const std::string& path) {
    std::error_code missing;
    if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return;
    std::array<uint8_t, 16> start{};
    if (Input(path).read_at(start, 0) != 0 && !agent::Bundle::format.starts(start))
        throw Error(path, "there is a file there that is not a packed agent",
                    "remove it, or choose another with --out");
}

}  // namespace

int pack_command(int argc, char** argv) {
    Home home;
    std::string path, out;
    bool json = false, quiet = false;
    CLI::App app("Links, verifies and signs an agent, and says what its manifest came to.", "weir-agent pack");
    app.add_option("MANIFEST", path, "a TOML file with program, itinerary and stay; see manifest.md in the manual")
        ->required();
    app.add_option("-o,--out", out, "where to write it (default: the manifest's path, ending in .agent)")
        ->type_name("FILE");
    app.add_flag("-q,--quiet", quiet, "print nothing but errors");
    app.add_flag("--json", json, "print JSON");
    home.add_options(app, Home::with_key | Home::with_roster);
    app.footer(
        "Exits with 0 when done, 1 if its programs are refused, and 2 if it cannot proceed.\n\n"
        "Example:\n  weir-agent pack retransmits.toml");
    if (!parse_arguments(app, argc, argv)) return exit_done;
    if (out.empty() && path == "-")
        throw Error("standard input", "it has no name to give the agent's file", "add --out");
    if (out.empty()) out = std::filesystem::path(path).replace_extension(".agent");

    const agent::Keys keys = home.keys();
    const auto roster = home.roster();
    if (roster->has_revoked(keys.current.public_key()))
        throw Error(home.key_path().string(), "the roster has revoked this key", "run weir-agent key --rotate");
    agent::Manifest manifest = agent::read_manifest(path, roster.body);
    manifest.warn = [](std::string_view warning) { fmt::print(stderr, "weir-agent: warning: {}\n", warning); };
    const auto outcome = agent::pack(manifest, keys.current);
    if (const auto* unfit = std::get_if<agent::Unfit>(&outcome)) {
        fmt::print(stderr, "{}", unfit->explanation);
        return exit_refused;
    }

    const auto& bundle = std::get<agent::Bundle>(outcome);
    check_replaceable(out);
    agent::replace_whole(out, agent::Bundle::format.write(bundle));
    if (quiet || out == "-") return exit_done;
    const agent::Cargo cargo = agent::read_code(bundle.cargo, bundle.charter.body);
    const nlohmann::ordered_json report{{"file", printable(out)}, {"agent", charter_json(bundle.charter, &cargo)}};
    Output("-").write(json ? report.dump() + "\n" : charter_text(bundle.charter, &cargo) + under_heading("wrote", out));
    return exit_done;
}

}  // namespace weir::cli
