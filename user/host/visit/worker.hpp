// A worker's job: all that parses, proves or interprets what a stranger has sent.
#pragma once

#include "user/host/visit/requests.hpp"
#include "user/host/visit/zygote.hpp"

namespace weir::host::visiting {

/// Answers requests until the host goes.
void serve_host(const Channel& host);

/// The host's end.
class Worker {
public:
    static constexpr std::chrono::seconds usual_patience{60};

    /// `max_answer` is in bytes.
    Worker(WorkerProcess process, uint64_t max_answer, Clock::duration patience = usual_patience)
        : process_(std::move(process)), max_answer_(max_answer), patience_(patience) {}

    /// Throws an `Error` if the worker reports one, crashes, hangs or talks nonsense.
    template <class Asked>
    Asked::Answer ask(Asked asked, std::span<const int> descriptors = {}) const {
        auto reply =
            agent::decode<Reply<Asked>>(exchange(Request(std::move(asked)), descriptors), "the worker's answer");
        if (reply.index() == 0) fail(std::get<0>(reply));
        return std::get<1>(std::move(reply));
    }

private:
    Blob exchange(const Request& request, std::span<const int> descriptors) const;
    [[noreturn]] static void fail(std::string_view text);

    WorkerProcess process_;
    uint64_t max_answer_;
    Clock::duration patience_;
};

/// A worker's words, cut to a length that suits a log, and safe to print.
std::string tamed(std::string_view text);

}  // namespace weir::host::visiting
