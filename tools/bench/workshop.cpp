#include "tools/bench/workshop.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

namespace weir::bench {
namespace {

namespace fs = std::filesystem;

std::string name_of(Tool tool) { return tool == Tool::weir ? "weir" : "tcpdump"; }

}  // namespace

Workshop::Workshop(fs::path weir, const fs::path& folder)
    : weir_(std::move(weir)), samples_(folder / "samples"), outputs_(folder / "outputs") {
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
    if (fs::exists(path)) return path;
    fmt::print("\nGenerating {}\n", path.string());
    const fs::path unfinished = outputs_ / "unfinished.pcap";
    traffic::write_capture(unfinished, sample.packets, sample.options);
    run({"sync", unfinished});  // Or the kernel would be writing it back during the measurements.
    fs::rename(unfinished, path);
    return path;
}

Command Workshop::dump(Tool tool, const Words& arguments, const std::string& filter) const {
    Words words = tool == Tool::weir ? Words{weir_, "dump", "--literal", "-nn"} : Words{"tcpdump", "-nn"};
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

std::string Workshop::run(Words words) const {
    const fs::path out = outputs_ / "other.out";
    Child({std::move(words), out, outputs_ / "other.err"}).wait();
    return read_text(out);
}

}  // namespace weir::bench
