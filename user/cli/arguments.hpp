#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "vm/base/error.hpp"
#include "vm/program/hook.hpp"

namespace weir::cli {

constexpr int exit_done = 0;
constexpr int exit_refused = 1;

constexpr const char* program_file_help =
    "a clang object, a classic listing, eBPF assembly or bytecode; - is standard input";

inline const Hook* hook_from(const std::string& name) {
    const Hook* hook = hook_named(name);
    if (!hook) throw Error("--hook " + name, "there is no such hook", "choose xdp, tc, socket or cgroup");
    return hook;
}

/// Returns false if the user asked only for help, which it has then printed.
inline bool parse_arguments(CLI::App& app, int argc, char** argv) try {
    app.parse(argc, argv);
    return true;
} catch (const CLI::Success& help) {
    app.exit(help);
    return false;
} catch (const CLI::ParseError& error) {
    throw Error(argv[0], error.what(), "see " + app.get_name() + " --help");
}

}  // namespace weir::cli
