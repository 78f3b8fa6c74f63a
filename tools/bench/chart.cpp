#include "tools/bench/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

struct Headline {
    std::string_view job, peer;
    std::string_view work;  ///< As the summary has it.
    double ratio = 0;
};

constexpr Headline headlines[] = {
    {"Filter a file of 96-byte snaps", "tcpdump", "Selective filter, 96-byte packets, --count, two cores"},
    {"Filter a file of full packets", "tcpdump", "Selective filter, full-size packets, --count, two cores"},
    {"Print packets", "tcpdump", "Printing most packets, few addresses, two cores"},
    {"Write packets", "tcpdump", "Writing most packets, two cores"},
    {"Merge four files", "mergecap", "Merging against mergecap"},
    {"Match in batches", "DPDK", "libweir, batch, against DPDK, mixed packets"},
    {"Match one at a time", "libpcap", "libweir, singly, against libpcap, mixed packets"},
    {"Run programs with maps", "Linux's JIT", "Running the map-heavy ones, against the kernel's JIT"},
    {"Verify programs", "Linux's verifier", "Verifying xdp-tools and filters/, against the kernel"},
    {"Read a map of a million entries", "bpftool", "Reading a million entries, against bpftool"},
};

// In pixels.
constexpr size_t chart_width = 720, row_height = 24, first_row = 44, bars_start = 230, longest_bar = 320;

std::vector<Headline> measured_in(const Summary& summary) {
    std::vector<Headline> rows;
    for (const Headline& line : headlines) {
        if (const Figure ratio = summary.figure_for(line.work))
            rows.push_back({line.job, line.peer, line.work, *ratio});
        else
            fmt::print("Left off the chart, as it was not measured: {}\n", line.work);
    }
    return rows;
}

std::string bar_for(const Headline& row, size_t top, double unit) {
    const double length = row.ratio * unit;
    return fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", bars_start - 10, top + 13, row.job) +
           fmt::format(R"(<rect x="{}" y="{}" width="{:.0f}" height="16" fill="#3d8be0"/>)", bars_start, top, length) +
           fmt::format(R"(<text x="{:.0f}" y="{}"><tspan font-weight="bold">{:.1f}x</tspan> {}</text>)",
                       bars_start + std::max(length, unit) + 6, top + 13, row.ratio, row.peer) +
           '\n';
}

}  // namespace

// It has no background, and its one grey and one blue show on white and on black.
void write_chart(const Summary& summary, std::string_view machine, const std::string& path) {
    const std::vector<Headline> rows = measured_in(summary);
    if (rows.empty()) throw Error(path, "this run measured nothing that the chart shows", "leave out ONLY");
    const double unit = longest_bar / std::max(std::ranges::max(rows, {}, &Headline::ratio).ratio, 1.0);
    const size_t bottom = first_row + rows.size() * row_height;

    std::ofstream out(path);
    out << fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
                       R"(font-family="sans-serif" font-size="13" fill="#77808a">)",
                       chart_width, bottom + 24)
        << "\n<text y=\"20\" font-size=\"15\" font-weight=\"bold\">weir's speed, as a multiple of its peer's</text>\n";
    for (size_t i = 0; i < rows.size(); ++i) out << bar_for(rows[i], first_row + i * row_height, unit);
    const double level = bars_start + unit;
    out << fmt::format(R"(<path d="M{:.0f} {}V{}" stroke="#77808a" stroke-dasharray="3"/>)", level, first_row - 6,
                       bottom)
        << fmt::format(R"(<text x="{:.0f}" y="{}" text-anchor="middle">1x</text>)", level, bottom + 16)
        << fmt::format(R"(<text x="{}" y="{}" text-anchor="end" font-size="11">{}</text>)", chart_width, bottom + 16,
                       machine)
        << "\n</svg>\n";
    if (!out.flush()) throw system_error(path);
}

}  // namespace weir::bench
