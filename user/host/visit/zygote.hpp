// Workers: a fresh, confined process for each agent. Each is a copy of the zygote, which has never held a key.
#pragma once

#include <functional>
#include <mutex>

#include "user/host/visit/channel.hpp"

namespace weir::host::visiting {

/// It is killed when this goes.
class WorkerProcess {
public:
    WorkerProcess(Descriptor socket, Descriptor process) : channel(std::move(socket)), process_(std::move(process)) {}
    WorkerProcess(WorkerProcess&&) = default;
    ~WorkerProcess();

    int process() const { return process_.get(); }

    Channel channel;

private:
    Descriptor process_;  ///< Unlike a number, it can never come to mean another process.
};

class Zygote {
public:
    /// What each worker does once it is confined. It ends when this returns or throws.
    using Job = std::function<void(const Channel& host)>;

    /// Forks this process as it is now. Throws an `Error` if the copy cannot be confined.
    explicit Zygote(const Job& job);
    ~Zygote();

    /// Any thread may call it. One worker is always made ahead, so it seldom waits.
    WorkerProcess spawn();

private:
    Channel::Message next_answer() const;

    std::mutex turn_;
    std::optional<Channel> channel_;
    pid_t id_ = 0;
};

}  // namespace weir::host::visiting
