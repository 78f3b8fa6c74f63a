// Compiling BPF C, as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::test {

/// It always gets `-target bpf`, and finds the headers in kernel/ and the system's.
struct Clang {
    std::string command = "clang-19";
    std::string flags = "-O2 -g";
};

/// The object's bytes. Fails the test, with clang's messages, if it does not compile. The text is "program.c".
std::string compile_bpf(std::string_view source, const Clang& clang = {});
/// `path` is absolute, or from the repository's root, where tests run.
std::string compile_bpf_file(const std::filesystem::path& path, const Clang& clang = {});

}  // namespace weir::test
