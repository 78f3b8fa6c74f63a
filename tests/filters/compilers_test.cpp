// Every program is accepted however it is compiled.
#include <future>

#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "user/object/program_file.hpp"

namespace weir::test::filters {
namespace {

std::vector<Clang> builds() {
    std::vector<Clang> all;
    for (const auto& [command, newest_isa] : {std::pair{"clang-14", 3}, {"clang-19", 4}})
        for (const char level : {'1', '2', 's'})
            for (int isa = 1; isa <= newest_isa; ++isa)
                all.push_back({command, fmt::format("-O{} -mcpu=v{} -g -Wall -Wextra -Werror", level, isa)});
    return all;
}

/// Empty if it is accepted.
std::string complaint_about(const std::filesystem::path& source, const Clang& clang) {
    const ProgramFile file{.name = source,
                           .is_elf = true,
                           .object = read_object(bytes_of(compile_bpf_file(source, clang)), source.string())};
    const Object::Entry& entry = file.object.programs.at(0);
    const Judgement judgement = judge(entry);
    const auto* refusal = std::get_if<Refusal>(&judgement);
    return refusal ? fmt::format("{} {}:\n{}", clang.command, clang.flags, file.explain(entry.program, *refusal)) : "";
}

void check_compilers(const std::filesystem::path& source) {
    std::vector<std::future<std::string>> pending;
    for (const Clang& clang : builds())
        pending.push_back(std::async(std::launch::async, complaint_about, source, clang));
    std::string complaints;
    for (auto& complaint : pending) complaints += complaint.get();
    if (!complaints.empty()) fail_test(complaints);
}

const Suite compilers_suite("filters/compilers", [] {
    Cases cases;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator("filters"))
        if (path.extension() == ".c") cases.push_back({path.stem(), [=] { check_compilers(path); }});
    return cases;
});

}  // namespace
}  // namespace weir::test::filters
