#include "user/capture/finisher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "vm/base/error.hpp"

namespace weir {
namespace {

/// Capturing comes first, as only its work cannot wait.
constexpr int finisher_niceness = 10;

bool is_program(const std::filesystem::path& path) {
    std::error_code ignored;
    return is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::string find_program(const std::string& name) {
    if (name.find('/') == name.npos) {
        const char* const path = std::getenv("PATH");
        std::istringstream folders(path ? path : "/usr/bin:/bin");
        for (std::string folder; std::getline(folders, folder, ':');)
            if (const auto place = std::filesystem::path(folder) / name; is_program(place)) return place;
    } else if (is_program(name)) {
        return name;
    }
    throw Error("-z " + name, "there is no such program",
                "name one program, such as gzip; put a command with arguments in a script");
}

/// Returns an errno value. The child has its own session, so that the ^C which ends a capture lets it finish.
int spawn_apart(pid_t& process, const std::string& path, char* const* arguments) {
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);  // Ours may be the capture.
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int code = posix_spawn(&process, path.c_str(), &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

}  // namespace

Finisher::Finisher(const std::string& program, Warn warn)
    : program_(program), path_(find_program(program)), warn_(std::move(warn)) {}

void Finisher::start(const std::string& file) {
    running_.remove_if([&](const Job& job) { return has_ended(job, WNOHANG); });
    if (running_.size() >= max_running) wait_for(std::string(running_.front().file));

    std::string argument = file.starts_with('-') ? "./" + file : file;  // Or it would be taken for flags.
    char* const arguments[] = {program_.data(), argument.data(), nullptr};
    pid_t process = 0;
    if (const int code = spawn_apart(process, path_, arguments); code != 0)
        return warn_(system_error(fmt::format("{} {}", program_, file), code).what());
    setpriority(PRIO_PROCESS, process, finisher_niceness);
    running_.push_back({process, file});
}

bool Finisher::has_ended(const Job& job, int flags) const {
    int status = 0;
    pid_t result = 0;
    do result = waitpid(job.process, &status, flags);
    while (result < 0 && errno == EINTR);
    if (result > 0 && status != 0)
        warn_(printable(fmt::format("{} {}: {}", program_, job.file,
                                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                        : fmt::format("failed with status {}", WEXITSTATUS(status)))));
    return result != 0;
}

void Finisher::wait_for(const std::string& file) {
    running_.remove_if([&](const Job& job) { return job.file == file && has_ended(job, 0); });
}

void Finisher::wait_for_all() {
    running_.remove_if([&](const Job& job) { return has_ended(job, 0); });
}

}  // namespace weir
