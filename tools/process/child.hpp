// Running another program, and learning what it cost.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace weir::process {

using Words = std::vector<std::string>;

struct Command {
    Words words;
    std::filesystem::path out;
    std::filesystem::path err;
    int cores = 0;         ///< Pins it to this many. Zero leaves it free.
    unsigned seconds = 0;  ///< After which SIGALRM ends it. Zero is no limit.
};

struct Cost {
    double milliseconds;
    double cpu_milliseconds;
    double peak_megabytes;
    int status;  ///< As wait(2) has it.
};

class Child {
public:
    explicit Child(Command command);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    /// Kills it, if it has not been waited for. So does the end of the thread that made it.
    ~Child();

    pid_t id() const { return id_; }

    /// Waits until its standard error holds `text`. Throws an `Error` if that takes half a minute.
    void await(std::string_view text) const;
    void interrupt() const;
    /// Throws an `Error`, with what the program said, unless it succeeds.
    Cost wait();
    /// However it ends.
    Cost finish();

private:
    Command command_;
    std::chrono::steady_clock::time_point start_;
    pid_t id_;
};

int available_cores();
std::string read_text(const std::filesystem::path& path);

}  // namespace weir::process
