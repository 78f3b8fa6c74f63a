#pragma once

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "user/cli/policy_arguments.hpp"
#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"
#include "vm/base/spelling.hpp"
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

/// CLI11 would take "-1" for the largest unsigned number, and "010" for eight.
inline uint64_t number_from(const std::string& text, const std::string& option, uint64_t least,
                            uint64_t most = UINT64_MAX) {
    if (const auto number = whole_number<uint64_t>(text); number && *number >= least && *number <= most) return *number;
    const std::string limit = most == UINT64_MAX ? "up" : fmt::format("to {}", most);
    throw Error(option + ' ' + text, fmt::format("that is not a whole number from {} {}", least, limit));
}

inline CLI::Option* add_parsed_option(CLI::App& app, const char* name, const char* what, const char* help,
                                      const std::function<void(const std::string&)>& take) {
    return app.add_option_function(name, take, help)->type_name(what);
}

inline void add_rows_option(CLI::App& app, size_t& max_rows,
                            const char* help = "how many entries of each map to show (20)") {
    add_parsed_option(app, "--rows", "N|all", help, [&](const std::string& rows) {
        max_rows = rows == "all" ? SIZE_MAX : number_from(rows, "--rows", 1);
    });
}

inline void add_policy_options(CLI::App& app, PolicyArguments& arguments) {
    app.add_option("--policy", arguments.path, "hold the program to this TOML file")->type_name("FILE");
    app.add_flag("--sandbox", arguments.sandbox, "check as it runs whatever cannot be proven");
}

inline void add_audience_options(CLI::App& app, Audience& audience) {
    app.add_option("--as", audience.recipient, "show the maps that the policy releases to this recipient")
        ->type_name("NAME");
    app.add_option("--approve", audience.approved, "show a map that the policy holds for approval")
        ->type_name("MAP")
        ->allow_extra_args(false);
}

inline void check_one_reader(ptrdiff_t readers_of_stdin) {
    if (readers_of_stdin > 1) throw Error("standard input", "it is named as more than one file");
}

inline CLI::Option* add_stage_option(CLI::App& app, std::vector<std::string>& stages) {
    return app.add_option("--then", stages, "a further stage of a pipeline, for the packets that pass")
        ->type_name("FILE[:PROGRAM]")
        ->allow_extra_args(false);
}

/// CLI11 would list what each option needs and excludes, which buries its meaning. An error says that when it matters.
struct HelpFormatter : CLI::Formatter {
    /// Without the "{false}" that marks a flag's negation.
    std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
        const std::string name = Formatter::make_option_name(option, is_positional);
        return name.substr(0, name.find('{'));
    }

    std::string make_option_opts(const CLI::Option* option) const override {
        if (option->get_positional() || option->get_type_size() == 0) return "";
        const bool repeats = option->get_expected_max() > 1;
        return " " + option->get_type_name() + (repeats ? " ..." : "");
    }

    std::string make_option_desc(const CLI::Option* option) const override {
        if (option->get_required() && !option->get_positional()) return option->get_description() + " (required)";
        const std::string preset = option->get_default_str();
        return option->get_description() + (preset.empty() ? "" : " (" + preset + ")");
    }
};

/// For the first word that no option or argument took.
inline Error stray_word(const CLI::App& app) {
    const std::string word = app.remaining(true).at(0), help = "see " + app.get_name() + " --help";
    if (!word.starts_with('-')) return {word, "the command takes no further argument", help};
    const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
    std::vector<std::string> known;
    for (const CLI::Option* option : command.get_options())
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    const std::string* const meant = likely_meant(word.substr(0, word.find('=')), known);
    return {word, "there is no such option", meant ? "did you mean " + *meant + '?' : help};
}

/// Returns false if the user asked only for help, which it has then printed.
inline bool parse_arguments(CLI::App& app, int argc, char** argv) try {
    app.formatter(std::make_shared<HelpFormatter>());
    for (CLI::App* command : app.get_subcommands({})) command->formatter(app.get_formatter());
    app.parse(argc, argv);
    return true;
} catch (const CLI::Success& help) {
    app.exit(help);
    return false;
} catch (const CLI::ExtrasError&) {
    throw stray_word(app);
} catch (const CLI::ParseError& error) {
    throw Error(argv[0], error.what(), "see " + app.get_name() + " --help");
}

}  // namespace weir::cli
