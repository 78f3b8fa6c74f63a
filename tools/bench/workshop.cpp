#include "tools/bench/workshop.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "tools/bench/timing.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

namespace fs = std::filesystem;

std::string name_of(Tool tool) { return tool == Tool::weir ? "weir" : "tcpdump"; }

}  // namespace

std::vector<fs::path> objects_in(const fs::path& folder) {
    std::vector<fs::path> objects;
    for (const fs::path& path : fs::recursive_directory_iterator(folder))
        if (path.extension() == ".o") objects.push_back(path);
    std::ranges::sort(objects);
    return objects;
}

std::optional<fs::path> location(const char* variable) {
    const char* path = std::getenv(variable);
    if (!path || !*path) return std::nullopt;
    if (!fs::exists(path)) throw Error(path, "does not exist", fmt::format("correct {}, or leave it out", variable));
    return fs::absolute(path);
}

Words addresses(uint32_t count) {
    traffic::Random random(count);
    Words all;
    for (uint32_t i = 0; i < count; ++i)
        all.push_back(fmt::format("{}.{}.{}.{}", 11 + i / 65536, i / 256 % 256, i % 256, random.below(256)));
    return all;
}

std::string list_of_addresses(uint32_t count) { return fmt::format("{}\n", fmt::join(addresses(count), "\n")); }

double best_milliseconds(int tries, const Command& command) {
    return best_of(tries, [&] { return Child(command).wait().milliseconds; });
}

Workshop::Workshop(fs::path weir, const fs::path& folder)
    : weir_(std::move(weir)), folder_(folder), samples_(folder / "samples"), outputs_(folder / "outputs") {
    fs::create_directories(samples_);
    fs::create_directories(outputs_);
    // Without TZ, the C library checks /etc/localtime for each line that tcpdump prints, which would flatter weir.
    setenv("TZ", "UTC0", 1);
}

Workshop::~Workshop() {
    std::error_code ignored;
    fs::remove_all(outputs_, ignored);
}

fs::path Workshop::file_of(const Sample& sample) const {
    fs::path path = samples_ / fmt::format("{}-{}.pcap", sample.name, sample.packets);
    if (!fs::exists(path)) {
        fmt::print("\nGenerating {}\n", path.string());
        const fs::path unfinished = outputs_ / "unfinished.pcap";
        traffic::write_capture(unfinished, sample.packets, sample.options);
        fs::rename(unfinished, path);
    }
    if (settled_samples_.insert(path).second) settle(path);
    return path;
}

std::string Workshop::describe(const Sample& sample) const {
    return fmt::format("{} packets, {:.1f} MB", sample.packets, file_size(file_of(sample)) / 1e6);
}

void Workshop::settle(const fs::path& file) const {
    run({"sync", "--file-system", file});
    run({"dd", "if=" + file.string(), "iflag=nocache", "count=0"});
    run({"cksum", file});
}

Command Workshop::dump(Tool tool, const Words& arguments, const std::string& filter, Meaning meaning) const {
    Words words = tool == Tool::weir ? Words{weir_, "dump", "-nn"} : Words{"tcpdump", "-nn"};
    if (tool == Tool::weir && meaning == Meaning::literal) words.emplace_back("--literal");
    // Debian's tcpdump would become a user who may not be able to reach the folder.
    if (tool == Tool::tcpdump && geteuid() == 0) words.insert(words.end(), {"-Z", "root"});
    words.insert(words.end(), arguments.begin(), arguments.end());
    if (!filter.empty()) words.push_back(filter);
    return {words, outputs_ / (name_of(tool) + ".out"), outputs_ / (name_of(tool) + ".err")};
}

fs::path Workshop::fresh_capture(Tool tool) const {
    fs::path path = outputs_ / (name_of(tool) + ".pcap");
    fs::remove(path);
    return path;
}

Command Workshop::command(Words words) const {
    return {std::move(words), outputs_ / "other.out", outputs_ / "other.err"};
}

std::string Workshop::run(Words words) const {
    const Command other = command(std::move(words));
    Child(other).wait();
    return read_text(other.out);
}

}  // namespace weir::bench
