// Running commands, as a user would, in a folder that is removed afterwards.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::test {

struct Finished {
    int status;  ///< As a shell reports it: 128 + N after signal N.
    std::string out;
    std::string err;
};

class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
    void write(std::string_view name, std::string_view content) const;
    std::string read(std::string_view name) const;

    /// Runs a bash script here, in UTC, with the programs that were built beside the tests first on the PATH.
    /// It is killed after two minutes.
    Finished run(std::string_view script) const;

private:
    std::filesystem::path folder_;
};

std::string read_file(const std::filesystem::path& path);

}  // namespace weir::test
