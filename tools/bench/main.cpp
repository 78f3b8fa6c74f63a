// Usage: weir-bench WEIR FOLDER [SECTION...]
//
// A wrong answer from weir fails the run. A missed target does not, because timings depend on the machine.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <span>

#include "tools/bench/chart.hpp"
#include "tools/bench/dpdk.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

struct Section {
    std::string_view name;
    void (*measure)(const Workshop&, Summary&);
};

constexpr Section sections[] = {
    {"engines", measure_engines},
    {"library", measure_library},
    {"library-calls", measure_library_calls},
    {"selecting", measure_selecting},
    {"writing", measure_writing},
    {"printing", measure_printing},
    {"start-up", measure_start_up},
    {"memory", measure_memory},
    {"lists", measure_lists},
    {"learn", measure_learning},
    {"files", measure_files},
    {"programs", measure_programs},
    {"verifier", measure_verifier},
    {"rewrites", measure_rewrites},
    {"assertions", measure_assertions},
    {"harden", measure_hardening},
    {"sandbox", measure_sandbox},
    {"certificates", measure_certificates},
    {"live", measure_live},
    {"attach", measure_attach},
    {"commands", measure_commands},
    {"agent-commands", measure_agent_commands},
    {"agents", measure_agents},
};

std::vector<Section> sections_named(std::span<char*> names) {
    if (names.empty()) return {std::begin(sections), std::end(sections)};
    std::vector<Section> chosen;
    for (const std::string_view name : names) {
        const Section* section = std::ranges::find(sections, name, &Section::name);
        if (section == std::end(sections)) {
            std::string remedy = "choose from";
            for (const Section& known : sections) remedy.append(" ").append(known.name);
            throw Error(name, "no such section", remedy);
        }
        chosen.push_back(*section);
    }
    return chosen;
}

std::string cpu_model() {
    std::ifstream cpus("/proc/cpuinfo");
    for (std::string line; std::getline(cpus, line);)
        if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
    return "an unnamed CPU";
}

void run(std::span<char*> arguments) {
    if (arguments.size() < 2) throw Error("arguments", "too few", "run: weir-bench WEIR FOLDER [SECTION...]");
    const std::vector<Section> chosen = sections_named(arguments.subspan(2));
    const Workshop workshop(arguments[0], arguments[1]);
    const std::string tcpdump = workshop.run({"tcpdump", "--version"});
    const std::string machine = fmt::format("{}, {} cores", cpu_model(), available_cores());
    fmt::print("{}\n{}, {}, {}\n", machine, tcpdump.substr(0, tcpdump.find('\n')), pcap_lib_version(), dpdk_version());

    Summary summary;
    for (const Section& section : chosen) section.measure(workshop, summary);
    summary.print();
    if (const char* chart = std::getenv("CHART"); chart && *chart) write_chart(summary, machine, chart);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) try {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // Rows appear as they are measured, through a pipe too.
    weir::bench::run({argv + 1, argv + argc});
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "weir-bench: %s\n", error.what());
    return 1;
}
