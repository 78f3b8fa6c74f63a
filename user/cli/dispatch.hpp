// One table gives a program both its commands and its help.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "user/api/weir.h"
#include "user/capture/output.hpp"
#include "vm/base/error.hpp"
#include "vm/base/spelling.hpp"

namespace weir::cli {

constexpr int exit_failed = 2;

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(int argc, char** argv);
    int failure_status = exit_failed;
};

struct Tool {
    std::string_view name;
    std::string_view summary;
    std::span<const Command> commands;
    std::string_view remedy_for_flags;  ///< For one that comes where a command should.
    std::string_view examples;

    int run(int argc, char** argv) const {
        if (argc == 3 && std::string_view(argv[1]) == "help") {
            char flag[] = "--help";
            char* reordered[] = {argv[0], argv[2], flag, nullptr};
            return run_command(argc, reordered);
        }
        return run_command(argc, argv);
    }

    int run_command(int argc, char** argv) const {
        const std::string_view word = argc > 1 ? argv[1] : "";
        const auto command = std::ranges::find(commands, word, &Command::name);
        const bool is_known = command != commands.end();
        try {
            return is_known ? command->run(argc - 1, argv + 1) : run_without_command(word);
        } catch (const std::exception& error) {
            std::fputs(fmt::format("{}: {}\n", name, error.what()).c_str(), stderr);
            return is_known ? command->failure_status : exit_failed;
        }
    }

    std::string help() const {
        std::string text = fmt::format("{0}: {1}\n\nUsage: {0} COMMAND [ARGUMENTS]\n\n", name, summary);
        for (const Command& command : commands) text += fmt::format("  {:7}  {}\n", command.name, command.summary);
        text += fmt::format("\n{0} COMMAND --help describes each, and {0} --version prints the version.\n", name);
        return text + fmt::format("\nExamples:{}", examples);
    }

    int run_without_command(std::string_view word) const {
        if (word.empty()) {
            std::fputs(help().c_str(), stderr);
            return exit_failed;
        }
        if (word == "--version")
            Output("-").write(fmt::format("{} {}\n", name, WEIR_VERSION));
        else if (word == "--help" || word == "-h" || word == "help")
            Output("-").write(help());
        else
            throw Error(word, "there is no such command", remedy_for(word));
        return 0;
    }

    std::string remedy_for(std::string_view word) const {
        if (word.starts_with('-')) return std::string(remedy_for_flags);
        const Command* meant = likely_meant(word, commands, &Command::name);
        return meant ? fmt::format("did you mean {}?", meant->name) : fmt::format("see {} --help", name);
    }
};

}  // namespace weir::cli
