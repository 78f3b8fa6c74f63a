#include "tools/bench/corpus.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "tools/bench/timing.hpp"
#include "tools/bench/workshop.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

/// Length checks, packet reads, branches and spills.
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

}  // namespace

Object object_in(const std::filesystem::path& file, const ObjectOptions& options) {
    return read_object(bytes_of(Input(file).read_all(max_program_file_size)), file.string(), options);
}

Verified verified(const Object::Entry& entry) {
    Judgement judgement = judge(entry);
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Error(entry.program.name, refusal->cause);
    return std::get<Verified>(std::move(judgement));
}

std::string Judged::name() const {
    return printable(
        fmt::format("{}/{} {}", file.parent_path().filename().string(), file.filename().string(), entry->program.name));
}

double verify_microseconds(const Object::Entry& entry) {
    return best_microseconds(3, [&] { judge(entry); });
}

Corpus judge_all(const std::vector<std::filesystem::path>& files) {
    Corpus corpus;
    for (const std::filesystem::path& file : files) try {
            const auto object = std::make_shared<const Object>(object_in(file));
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

std::vector<std::filesystem::path> xdp_tools_objects() {
    utsname system{};
    uname(&system);
    return objects_in(fmt::format("/usr/lib/{}-linux-gnu/bpf", system.machine));
}

Corpus joined(Corpus first, const Corpus& second) {
    for (const Judged& program : second) first.push_back(program);
    return first;
}

void measure_growth(std::string_view doing, const std::function<double(const Object::Entry&)>& microseconds_to_prove,
                    Summary& summary) {
    Table table(fmt::format("{}: growth, on a chain of checks and branches", doing), {"ms", "us each"});
    std::vector<double> paces;
    for (Pc size = 1000; size <= max_program_size; size *= 10) {
        const Object::Entry entry{.program = chain_of(size)};
        verified(entry);
        const double microseconds = microseconds_to_prove(entry);
        paces.push_back(microseconds / entry.program.slots.size());
        table.add({microseconds / 1000, paces.back()}, fmt::format("{} instructions", entry.program.slots.size()));
    }
    summary.note(fmt::format("{} an instruction, among a million", doing), paces.back(), " us");
    summary.note("The same, over the time among a thousand", paces.back() / paces.front(), "x");
}

}  // namespace weir::bench
