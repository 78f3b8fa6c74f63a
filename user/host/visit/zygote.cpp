// The zygote answers each empty message with a worker's socket and process, or else with the text of an error.

#include "user/host/visit/zygote.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "user/host/visit/confinement.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

constexpr size_t max_error_size = 4096;

/// Nothing of the parent's may be unwound or flushed in a copy.
[[noreturn]] void run_to_exit(const auto& body) noexcept try {
    body();
    _exit(0);
} catch (...) {
    _exit(1);
}

/// A terminal or systemd signals every process, and the host needs its workers to checkpoint before it goes.
void set_signals() {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD}) std::signal(number, SIG_IGN);
}

void send_worker(const Channel& host, const SystemCallFilter& filter, const Zygote::Job& job) {
    auto sockets = Channel::make_sockets();
    const pid_t id = fork();
    if (id < 0) throw system_error("fork");
    if (id == 0)
        run_to_exit([&] {
            const Channel own(keep_only(std::move(sockets.second)));
            prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
            filter.impose();
            job(own);
        });
    const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, id, 0)));
    if (!process) throw system_error("pidfd_open");
    host.send({}, std::array{sockets.first.get(), process.get()});
}

void attempt_for(const Channel& host, const auto& step) try { step(); } catch (const Error& error) {
    host.send(bytes_of(std::string_view(error.what())));
}

void serve_as_zygote(const Channel& host, const Zygote::Job& job) {
    set_signals();
    const SystemCallFilter filter;
    give_up_privileges();
    for (host.send({});; host.receive(0)) attempt_for(host, [&] { send_worker(host, filter, job); });
}

}  // namespace

WorkerProcess::~WorkerProcess() {
    if (process_) syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
}

Zygote::Zygote(const Job& job) {
    auto sockets = Channel::make_sockets();
    id_ = fork();
    if (id_ < 0) throw system_error("starting the process that workers come from");
    if (id_ == 0)
        run_to_exit([&] {
            const Channel host(keep_only(std::move(sockets.second)));
            attempt_for(host, [&] { serve_as_zygote(host, job); });
        });
    sockets.second = Descriptor();
    channel_.emplace(std::move(sockets.first));
    next_answer();
}

Zygote::~Zygote() {
    channel_.reset();
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

Channel::Message Zygote::next_answer() const {
    Channel::Message answer = channel_->receive(max_error_size);
    if (!answer.bytes.empty()) throw Error("starting a worker", std::string(answer.bytes.begin(), answer.bytes.end()));
    return answer;
}

WorkerProcess Zygote::spawn() {
    const std::scoped_lock lock(turn_);
    channel_->send({});
    std::vector<Descriptor> parts = next_answer().descriptors;
    if (parts.size() != 2) throw system_error("starting a worker", EMFILE);
    return {std::move(parts[0]), std::move(parts[1])};
}

}  // namespace weir::host::visiting
