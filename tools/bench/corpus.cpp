#include "tools/bench/corpus.hpp"

#include <fmt/core.h>

#include "tools/bench/race.hpp"
#include "tools/bench/workshop.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {

std::string Judged::name() const {
    return printable(
        fmt::format("{}/{} {}", file.parent_path().filename().string(), file.filename().string(), entry->program.name));
}

double verify_microseconds(const Object::Entry& entry) {
    return best_of(3, [&] { return microseconds_for([&] { judge(entry); }); });
}

Corpus judge_all(const std::vector<std::filesystem::path>& files) {
    Corpus corpus;
    for (const std::filesystem::path& file : files) try {
            const auto object = std::make_shared<const Object>(read_object(bytes_of(read_text(file)), file.string()));
            for (const Object::Entry& entry : object->programs)
                if (entry.program.hook)
                    corpus.push_back({file, object, &entry, judge(entry), verify_microseconds(entry)});
        } catch (const Error& error) {
            fmt::print("  Not counted, because it cannot be read: {}\n", error.what());
        }
    return corpus;
}

std::vector<std::filesystem::path> real_samples(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> files = objects_in(folder);
    std::erase_if(files, [&](const std::filesystem::path& file) {
        const std::filesystem::path project = *file.lexically_relative(folder).begin();
        return project == "build" || project == "invalid";
    });
    return files;
}

Corpus joined(Corpus first, const Corpus& second) {
    for (const Judged& program : second) first.push_back(program);
    return first;
}

Program chain_of(Pc instructions) {
    using enum AluOp;
    using enum Width;
    constexpr Pc link_size = 8;
    const auto field = [](std::string_view name) {
        return Address{r1, static_cast<int16_t>(xdp_hook.field(name).offset)};
    };
    Code code{Load{4, r2, field("data")}, Load{4, r3, field("data_end")}, Alu{mov, w64, r0, 0}};
    while (code.size() + link_size < instructions) {
        const Pc next = code.size() + link_size;
        code.insert(code.end(),
                    {Alu{mov, w64, r4, r2}, Alu{add, w64, r4, static_cast<int32_t>(next % 1500 + 1)},
                     Branch{Condition::gt, w64, r4, r3, next}, Load{1, r5, {r4, -1}},
                     Branch{Condition::lt, w64, r5, 7, next}, Alu{add, w64, r0, r5}, Alu{bit_and, w64, r0, 3},
                     Store{8, {r10, static_cast<int16_t>(-8 - next % 64 / 8 * 8)}, r0}});
    }
    code.emplace_back(Exit{});
    return {.name = "chain", .hook = &xdp_hook, .slots = encode(code)};
}

}  // namespace weir::bench
