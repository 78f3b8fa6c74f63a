#pragma once

#include "tools/bench/child.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::bench {

enum class Tool : uint8_t { tcpdump, weir };

/// A capture that the benchmark generates.
struct Sample {
    const char* name;
    uint64_t packets;
    traffic::Options options{};
};

/// The programs to compare, and a folder for their inputs and outputs.
class Workshop {
public:
    Workshop(std::filesystem::path weir, const std::filesystem::path& folder);
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;
    /// Removes the outputs. The samples stay for the next run.
    ~Workshop();

    /// Generates the file, unless an earlier run has.
    std::filesystem::path file_of(const Sample& sample) const;

    /// `tool -nn` with the arguments, and libpcap's meaning for the filter.
    Command dump(Tool tool, const Words& arguments, const std::string& filter) const;
    /// Where `tool` should write packets. Whatever an earlier command wrote there is removed.
    std::filesystem::path fresh_capture(Tool tool) const;
    /// Runs any other program, and returns its output.
    std::string run(Words words) const;

private:
    std::filesystem::path weir_;
    std::filesystem::path samples_;
    std::filesystem::path outputs_;
};

}  // namespace weir::bench
