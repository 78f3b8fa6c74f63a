#include "tools/process/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

#include "vm/base/error.hpp"

namespace weir::process {
namespace {

using Clock = std::chrono::steady_clock;

cpu_set_t allowed_cores() {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw system_error("sched_getaffinity");
    return cores;
}

cpu_set_t first_cores(int count) {
    cpu_set_t cores = allowed_cores();
    for (int core = CPU_SETSIZE - 1; count && CPU_COUNT(&cores) > count; --core) CPU_CLR(core, &cores);
    return cores;
}

bool redirect(int stream, const std::filesystem::path& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    return file >= 0 && dup2(file, stream) == stream;
}

[[noreturn]] void become(Command& command, const cpu_set_t& cores) {
    std::vector<char*> arguments(command.words.size() + 1);
    for (size_t i = 0; std::string & word : command.words) arguments[i++] = word.data();
    alarm(command.seconds);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (redirect(STDERR_FILENO, command.err) && redirect(STDOUT_FILENO, command.out) &&
        sched_setaffinity(0, sizeof cores, &cores) == 0)
        execvp(arguments[0], arguments.data());
    std::perror(arguments[0]);
    _exit(127);
}

/// It can still be waited for.
bool has_ended(pid_t child) {
    siginfo_t ending{};
    return waitid(P_PID, child, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending.si_pid != 0;
}

double milliseconds_in(timeval time) { return time.tv_sec * 1e3 + time.tv_usec / 1e3; }

Error failure(const Command& command, std::string_view what) {
    return {fmt::format("{}", fmt::join(command.words, " ")), fmt::format("{}: {}", what, read_text(command.err))};
}

}  // namespace

Child::Child(Command command) : command_(std::move(command)) {
    const cpu_set_t cores = first_cores(command_.cores);
    // Discarding an old output takes time, which is not this run's.
    std::filesystem::remove(command_.out);
    std::filesystem::remove(command_.err);
    // A child's peak memory starts from what its parent holds when it forks (with posix_spawn, from the parent's peak).
    malloc_trim(0);
    start_ = Clock::now();
    id_ = fork();
    if (id_ < 0) throw system_error("fork");
    if (id_ == 0) become(command_, cores);
}

Child::~Child() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

void Child::await(std::string_view text) const {
    using namespace std::chrono_literals;
    for (;; std::this_thread::sleep_for(1ms)) {
        // Asked first, so that its last words are read below.
        const bool is_over = has_ended(id_) || Clock::now() - start_ > 30s;
        if (read_text(command_.err).find(text) != std::string::npos) return;
        if (is_over) throw failure(command_, fmt::format("never said \"{}\"", text));
    }
}

void Child::interrupt() const { kill(id_, SIGINT); }

Cost Child::wait() {
    const Cost cost = finish();
    if (WIFSIGNALED(cost.status)) throw failure(command_, fmt::format("died of signal {}", WTERMSIG(cost.status)));
    if (cost.status != 0) throw failure(command_, fmt::format("exited with {}", WEXITSTATUS(cost.status)));
    return cost;
}

Cost Child::finish() {
    int status = 0;
    rusage usage{};
    if (wait4(std::exchange(id_, 0), &status, 0, &usage) < 0) throw system_error("wait4");
    const std::chrono::duration<double, std::milli> took = Clock::now() - start_;
    return {took.count(), milliseconds_in(usage.ru_utime) + milliseconds_in(usage.ru_stime),
            usage.ru_maxrss * 1024 / 1e6, status};
}

int available_cores() {
    const cpu_set_t cores = allowed_cores();
    return CPU_COUNT(&cores);
}

std::string read_text(const std::filesystem::path& path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

}  // namespace weir::process
