#include "tools/fuzz/driver/trial.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "vm/base/error.hpp"

namespace weir::fuzz {

bool run_or_abort(const Target& target, Bytes input) try {
    return target.run(input);
} catch (const std::exception& finding) {
    fmt::print(stderr, "finding: {}\n", finding.what());
    std::abort();
}

bool succeeds_in_child(const std::function<void()>& body) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) throw system_error("fork");
    if (child == 0) {
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        body();
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) < 0) throw system_error("waitpid");
    return status == 0;
}

bool fails(const Target& target, Bytes input, Voice voice) {
    return !succeeds_in_child([&] {
        if (voice == Voice::quiet && !std::freopen("/dev/null", "w", stderr)) throw system_error("/dev/null");
        alarm(max_input_seconds);
        run_or_abort(target, input);
    });
}

Octets minimised(const Target& target, Octets input) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::seconds(30);
    for (size_t before = SIZE_MAX; input.size() < before;) {
        before = input.size();
        for (size_t attempt = 0; Clock::now() < deadline;) {
            std::optional<Octets> smaller = target.form.simplify(input, attempt);
            if (!smaller) break;
            if (smaller->size() < input.size() && fails(target, *smaller, Voice::quiet))
                input = *std::move(smaller);
            else
                ++attempt;
        }
    }
    return input;
}

}  // namespace weir::fuzz
