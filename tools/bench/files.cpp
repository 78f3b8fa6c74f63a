// Captures that are not one plain pcap file: pcapng, compressed, and several to merge.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/bench/filters.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

/// Small enough for the page cache to hold in both formats, beside the other samples.
constexpr Sample full_size_to_convert{"full-size", 500'000};
constexpr Sample snapped_to_convert{"96-byte", 3'000'000, {.snap_length = 96}};
/// Small enough for bzip2 and xz to compress in seconds.
constexpr Sample to_compress{"to-compress", 40'000};

/// Milliseconds of each one's fastest round. They take turns.
std::vector<double> fastest_of(const Workshop& workshop, const std::vector<Command>& commands) {
    constexpr int rounds = 3;
    std::vector<double> times(commands.size(), INFINITY);
    for (int round = 0; round < rounds; ++round)
        for (size_t i = 0; i < commands.size(); ++i) {
            workshop.fresh_capture(Tool::weir);
            times[i] = std::min(times[i], Child(commands[i]).wait().milliseconds);
        }
    return times;
}

Command counting(const Workshop& workshop, const std::string& file, const std::string& filter) {
    return workshop.dump(Tool::weir, {"-r", file, "--count"}, filter);
}

void require_same_count(const Workshop& workshop, const std::string& plain, const std::string& other,
                        const std::string& filter) {
    if (workshop.run(counting(workshop, plain, filter).words) != workshop.run(counting(workshop, other, filter).words))
        throw Error(other, fmt::format("weir's count differs from the plain file's for \"{}\"", filter));
}

void measure_pcapng(const Workshop& workshop, Summary& summary, const Sample& sample) {
    const std::string pcap = workshop.file_of(sample), pcapng = workshop.temporary("converted.pcapng");
    workshop.run({"editcap", "-F", "pcapng", pcap, pcapng});
    workshop.settle(pcapng);
    const double growth = static_cast<double>(std::filesystem::file_size(pcapng)) / std::filesystem::file_size(pcap);
    Table table(fmt::format("pcapng, {:.2f} times the size: ms to count in {}", growth, workshop.describe(sample)),
                {"pcap", "pcapng"});
    for (const std::string& filter : selective_filters()) {
        require_same_count(workshop, pcap, pcapng, filter);
        const auto times = fastest_of(workshop, {counting(workshop, pcap, filter), counting(workshop, pcapng, filter)});
        table.add({times[0], times[1]}, filter);
    }
    table.print_means();
    summary.at_least(fmt::format("pcapng against pcap, bytes a second, {} packets", sample.name),
                     *table.ratio("pcap", "pcapng") * growth, 0.95);
    std::filesystem::remove(pcapng);
}

void measure_compressed(const Workshop& workshop, Summary& summary) {
    const std::string plain = workshop.file_of(to_compress);
    const std::string filter = "port 53";
    Table table(
        fmt::format("Compressed: ms for the program to test, and weir to filter, {}", workshop.describe(to_compress)),
        {"program", "weir", "ratio"});
    for (const std::string program : {"gzip", "zstd", "xz", "lz4", "bzip2"}) {
        Command compress = workshop.command({program, "-1", "-c", plain});
        compress.out = workshop.temporary("compressed");
        Child(compress).wait();
        workshop.settle(compress.out);
        require_same_count(workshop, plain, compress.out, filter);
        const auto times = fastest_of(
            workshop, {workshop.command({program, "-t", compress.out}), counting(workshop, compress.out, filter)});
        table.add({times[0], times[1], times[0] / times[1]}, program);
    }
    summary.at_least("Compressed input against the decompressor alone, worst format", table.least("ratio"), 0.9);
}

void measure_merging(const Workshop& workshop, Summary& summary) {
    Words ours, theirs{"mergecap", "-F", "pcap", "-w", workshop.fresh_capture(Tool::weir)};
    for (const char* name : {"to-merge-1", "to-merge-2", "to-merge-3", "to-merge-4"}) {
        // They cover the same time, so their packets interleave.
        const Sample part{name, 500'000, {.seed = ours.size() + 1, .snap_length = 96}};
        ours.insert(ours.end(), {"-r", workshop.file_of(part)});
        theirs.push_back(workshop.file_of(part));
    }
    ours.insert(ours.end(), {"-w", workshop.fresh_capture(Tool::weir)});
    const auto times = fastest_of(workshop, {workshop.command(theirs), workshop.dump(Tool::weir, ours, "")});
    if (!workshop.run({"capinfos", "-TrMco", ours.back()}).ends_with("\t2000000\tTrue\n"))
        throw Error(ours.back(), "weir's merge lacks packets, or is out of order");
    Table("Merging: ms for four files of 500,000 96-byte packets", {"mergecap", "weir"}).add({times[0], times[1]}, "");
    summary.note("Merging against mergecap", times[0] / times[1], "x");
}

}  // namespace

void measure_files(const Workshop& workshop, Summary& summary) {
    for (const Sample& sample : {full_size_to_convert, snapped_to_convert}) measure_pcapng(workshop, summary, sample);
    measure_compressed(workshop, summary);
    measure_merging(workshop, summary);
}

}  // namespace weir::bench
