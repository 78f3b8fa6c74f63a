#include "tests/support/clang.hpp"

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

std::string compile_in(const Scratch& scratch, const std::string& path, const Clang& clang) {
    const Finished finished =
        scratch.run(fmt::format("{} {} -target bpf -I '{}' -I/usr/include/$(uname -m)-linux-gnu -c '{}' -o program.o",
                                clang.command, clang.flags, std::filesystem::absolute("kernel").string(), path));
    if (finished.status != 0) fail_test(fmt::format("{} failed:\n{}", clang.command, finished.err));
    return scratch.read("program.o");
}

}  // namespace

std::string compile_bpf(std::string_view source, const Clang& clang) {
    const Scratch scratch;
    scratch.write("program.c", source);
    return compile_in(scratch, "program.c", clang);
}

std::string compile_bpf_file(const std::filesystem::path& path, const Clang& clang) {
    return compile_in(Scratch(), std::filesystem::absolute(path), clang);
}

}  // namespace weir::test
