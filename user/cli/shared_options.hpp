// The options that several of run, attach, list, maps, detach and domains have.
#pragma once

#include <fmt/core.h>

#include <charconv>
#include <chrono>

#include "user/cli/arguments.hpp"
#include "user/cli/program_arguments.hpp"

namespace weir::cli {

/// Such as "30s" or "1.5h". A bare number is seconds.
inline std::chrono::nanoseconds duration_from(const std::string& text, const std::string& option) {
    constexpr std::pair<std::string_view, double> units[] = {{"ms", 1e-3}, {"", 1},     {"s", 1},
                                                             {"m", 60},    {"h", 3600}, {"d", 86400}};
    constexpr double ten_years = 3650 * 86400.0;
    double count = 0;
    const char* const unit = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
    for (const auto& [name, seconds] : units)
        if (name == unit && count * seconds >= 1e-3 && count * seconds <= ten_years)
            return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(count * seconds));
    throw Error(option + ' ' + text, "that is not a time from 1ms to 3650d", "write it as in 500ms, 30s, 5m, 2h or 1d");
}

/// One word for each time that it is given. `what` stands for that in the help.
CLI::Option* add_word_option(CLI::App& app, const char* name, const char* what, auto& target, const char* help) {
    return app.add_option(name, target, help)->type_name(what)->allow_extra_args(false);
}

/// All but the hook, whose names differ. Returns the file's.
inline CLI::Option* add_program_options(CLI::App& app, ProgramArguments& program) {
    CLI::Option* const file = add_word_option(app, "FILE", "", program.file, program_file_help);
    add_word_option(app, "--program", "NAME", program.name, "which program of the file to take");
    add_word_option(app, "--set", "NAME=VALUE", program.object.settings, "set a global variable");
    add_stage_option(app, program.object.then);
    add_word_option(app, "--maps", "JSON", program.map_files, "fill maps first, from a file such as --json writes");
    add_policy_options(app, program.policy);
    return file;
}

inline void add_event_option(CLI::App& app, std::vector<std::string>& types) {
    add_word_option(app, "--event", "MAP=TYPE", types, "the C type of a ring buffer's or a perf array's events");
}

/// An interface or a cgroup, to narrow down which attachments are meant.
inline void add_target_option(CLI::App& app, std::string& target) {
    app.add_option("--dev,--cgroup", target, "only those on this interface or cgroup")->type_name("WHERE");
}

}  // namespace weir::cli
