// `weir-agent key`.
#include <fmt/core.h>

#include "user/agent/files.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/home.hpp"
#include "user/cli/arguments.hpp"

namespace weir::cli {
namespace {

struct KeyArguments {
    Home home;
    std::string out;
    std::optional<std::string> tpm;
    bool rotates = false;
};

agent::Keys make_key(const std::filesystem::path& path, const KeyArguments& arguments) {
    const agent::Keys keys{agent::SecretKey::generate(), {}, arguments.tpm.value_or("")};
    agent::write_key(path, keys);
    fmt::print(stderr, "made {}\n", printable(path.string()));
    return keys;
}

agent::Keys rotate_key(const std::filesystem::path& path, const KeyArguments& arguments) {
    agent::Keys keys = agent::rotated(agent::read_key(path));
    keys.tpm = arguments.tpm.value_or(keys.tpm);
    agent::replace_key(path, keys);
    fmt::print(stderr, "rotated {}, which keeps the former key for journeys under way\n", printable(path.string()));
    return keys;
}

agent::Keys existing_key(const std::filesystem::path& path, const KeyArguments& arguments) {
    agent::Keys keys = agent::read_key(path);
    // Sealing it now would not take it out of backups, or off the disk.
    if (arguments.tpm && *arguments.tpm != keys.tpm)
        throw Error(path.string(), "this key was not made for that TPM", "add --rotate, for a new one that is");
    return keys;
}

}  // namespace

int key_command(int argc, char** argv) {
    KeyArguments arguments;
    CLI::App app("Makes a secret key, unless it is there already, and prints its public half.", "weir-agent key");
    app.add_option("-o,--out,--key", arguments.out, "the key's file (default: key, in the home folder)")
        ->type_name("FILE");
    app.add_flag("--rotate", arguments.rotates, "put a new key in the file, and keep the old for journeys under way");
    app.add_option("--tpm", arguments.tpm, "seal it in a TPM 2.0, such as device:/dev/tpmrm0")->type_name("TCTI");
    arguments.home.add_options(app, 0);
    app.footer(
        "Exits with 0 when done, and 2 if it cannot proceed.\n\n"
        "Examples:\n  weir-agent key\n  weir-agent key --out /etc/weir/host.key --tpm device:/dev/tpmrm0");
    if (!parse_arguments(app, argc, argv)) return exit_done;
    if (app.count("--tpm") != 0 && arguments.tpm.value_or("").empty()) throw Error("--tpm", "it is empty");
    if (app.count("--out") != 0 && (arguments.out.empty() || arguments.out == "-"))
        throw Error("--out", "a secret key goes only to a file");

    const std::filesystem::path path =
        arguments.out.empty() ? arguments.home.made_folder() / "key" : std::filesystem::path(arguments.out);
    const Descriptor turn = agent::take_turn_at(path);
    std::error_code missing;
    const auto obtain = arguments.rotates                       ? rotate_key
                        : exists(symlink_status(path, missing)) ? existing_key
                                                                : make_key;
    Output("-").write(obtain(path, arguments).current.public_key().text() + "\n");
    return exit_done;
}

}  // namespace weir::cli
