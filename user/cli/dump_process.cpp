#include "user/cli/dump_process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>

#include <csignal>
#include <mutex>

#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

using SteadyClock = std::chrono::steady_clock;

std::atomic<Stop*> signalled_stop = nullptr;
std::atomic<SteadyClock::time_point> first_signal;
std::atomic<bool> is_stop_wanted = false;
std::mutex stop_lifetime;  ///< Keeps `signalled_stop` alive while another thread uses it.

void on_stop_signal(int number) {
    const int saved_errno = errno;
    Stop* const stop = signalled_stop;
    if (stop && !stop->requested()) {
        first_signal = SteadyClock::now();
        stop->request();
    } else if (stop && SteadyClock::now() - first_signal.load() >= std::chrono::seconds(1)) {
        // Not sooner, because timeout(1) and sudo can each deliver one signal twice.
        std::signal(number, SIG_DFL);
        std::raise(number);
    }
    errno = saved_errno;
}

}  // namespace

StopOnSignals::StopOnSignals(Stop& stop) {
    signalled_stop = &stop;
    if (is_stop_wanted) request();
    std::signal(SIGINT, on_stop_signal);
    std::signal(SIGTERM, on_stop_signal);
    if (std::signal(SIGHUP, SIG_IGN) == SIG_DFL) std::signal(SIGHUP, on_stop_signal);  // nohup keeps its effect.
}

StopOnSignals::~StopOnSignals() {
    const std::lock_guard lock(stop_lifetime);
    signalled_stop = nullptr;
}

void StopOnSignals::request() {
    const std::lock_guard lock(stop_lifetime);
    is_stop_wanted = true;
    first_signal = SteadyClock::now();
    if (Stop* const stop = signalled_stop) stop->request();
}

void reserve_standard_streams() {
    // A new descriptor takes the lowest free number. Writing to these fails, as it would have.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) throw system_error("/dev/null");
}

void ignore_routine_signals() {
    for (const int number : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2}) std::signal(number, SIG_IGN);
}

void become_user(const std::string& user) {
    if (getuid() != 0 && geteuid() != 0) return;
    const passwd* entry = getpwnam(user.c_str());
    if (!entry) throw Error("-Z " + user, "there is no such user");
    const uid_t uid = entry->pw_uid;
    const gid_t gid = entry->pw_gid;
    if (uid == getuid() && uid == geteuid()) return;  // `-Z root` must work in a container that forbids these calls.
    if (initgroups(user.c_str(), gid) == 0 && setgid(gid) == 0 && setuid(uid) == 0) return;
    const int code = errno;
    throw system_error("-Z " + user, code, "changing user needs CAP_SETUID and CAP_SETGID");
}

}  // namespace weir::cli
