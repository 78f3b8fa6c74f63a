#pragma once

#include <sys/types.h>

#include <list>
#include <string>

#include "user/capture/delivery.hpp"

namespace weir {

/// Runs a program in the background on each file that is complete. No shell is involved: the file's name is the
/// program's one argument, whatever is in it.
class Finisher {
public:
    /// Past this, the next file waits for the oldest.
    static constexpr size_t max_running = 32;

    /// Looks for it on the PATH, and throws an `Error` if it is not there. `warn` hears of each run that fails.
    Finisher(const std::string& program, Warn warn);

    void start(const std::string& file);
    /// Returns once nothing is running on `file`.
    void wait_for(const std::string& file);
    void wait_for_all();

private:
    struct Job {
        pid_t process;
        std::string file;
    };

    /// `flags` are waitpid's.
    bool has_ended(const Job& job, int flags) const;

    std::string program_;
    std::string path_;
    Warn warn_;
    std::list<Job> running_;
};

}  // namespace weir
