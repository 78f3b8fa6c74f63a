#include "tests/support/process.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "vm/base/error.hpp"

namespace weir::test {

Scratch::Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "weir-test-XXXXXX";
    if (!mkdtemp(name.data())) throw system_error(name);
    folder_ = name;
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

void Scratch::write(std::string_view name, std::string_view content) const {
    if (!(std::ofstream(folder_ / name, std::ios::binary) << content << std::flush)) throw system_error(name);
}

std::string Scratch::read(std::string_view name) const { return read_file(folder_ / name); }

Finished Scratch::run(std::string_view script) const {
    write(".script", script);
    const std::string programs = std::filesystem::canonical("/proc/self/exe").parent_path();
    const std::string command = fmt::format(
        "cd '{}' && TZ=UTC PATH='{}':\"$PATH\":/usr/sbin timeout --kill-after=5 120 bash .script </dev/null >.out "
        "2>.err",
        folder_.string(), programs);
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"), read(".err")};
}

std::string read_file(const std::filesystem::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw system_error(path.string());
    std::ostringstream content;
    content << file.rdbuf();
    return std::move(content).str();
}

}  // namespace weir::test
