// `weir dump` over capture files, beside tcpdump.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/bench/filters.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

enum class Output : uint8_t { count, capture, text };

struct Job {
    Sample sample;
    Output output;
    int cores = 2;
    int rounds = 2;
    bool on_one_core_too = false;
};

struct Result {
    double milliseconds = INFINITY;  ///< Of the fastest round.
    double peak_megabytes = 0;       ///< Of the hungriest.
    std::filesystem::path output;
};

struct Duel {
    Result tcpdump;
    Result weir;
    Result weir_on_one_core;
};

void run_round(const Workshop& workshop, Tool tool, const Job& job, const std::string& filter, Result& result,
               Meaning meaning = Meaning::own) {
    Words arguments{"-r", workshop.file_of(job.sample)};
    if (job.output == Output::count) arguments.emplace_back("--count");
    if (job.output == Output::capture) arguments.insert(arguments.end(), {"-w", workshop.fresh_capture(tool)});
    Command command = workshop.dump(tool, arguments, filter, meaning);
    command.cores = job.cores;

    const Cost cost = Child(command).wait();
    result.milliseconds = std::min(result.milliseconds, cost.milliseconds);
    result.peak_megabytes = std::max(result.peak_megabytes, cost.peak_megabytes);
    result.output = job.output == Output::capture ? arguments.back() : command.out.string();
}

/// The two take turns. weir is timed with its own meaning, and with libpcap's it has to produce tcpdump's bytes.
Duel duel(const Workshop& workshop, const Job& job, const std::string& filter) {
    const std::string theirs = for_libpcap(filter, job.sample.options.mix.tagged_percent == 100);
    Duel both;
    for (int round = 0; round < job.rounds; ++round) {
        run_round(workshop, Tool::tcpdump, job, theirs, both.tcpdump);
        run_round(workshop, Tool::weir, job, filter, both.weir);
        if (job.on_one_core_too)
            run_round(workshop, Tool::weir, {job.sample, job.output, 1}, filter, both.weir_on_one_core);
    }
    Result literal;
    run_round(workshop, Tool::weir, job, theirs, literal, Meaning::literal);
    try {
        workshop.run({"cmp", "--silent", both.tcpdump.output, literal.output});
    } catch (const Error&) {
        throw Error(workshop.file_of(job.sample).string(),
                    fmt::format("weir's output differs from tcpdump's for \"{}\"", filter));
    }
    return both;
}

void compare_speed(const Workshop& workshop, Summary& summary, const std::string& work, const Job& job,
                   const Filters& filters, double target) {
    if (available_cores() < job.cores) return summary.not_measured(work, "this machine has too few cores");
    Table table(fmt::format("{}: ms for {}", work, workshop.describe(job.sample)), {"tcpdump", "weir", "ratio"});
    for (const std::string& filter : filters) {
        const auto [tcpdump, weir, _] = duel(workshop, job, filter);
        table.add({tcpdump.milliseconds, weir.milliseconds, tcpdump.milliseconds / weir.milliseconds}, filter);
    }
    table.print_means();
    summary.at_least(work, table.ratio("tcpdump", "weir"), target);
}

std::string_view name_of(Output output) {
    switch (output) {
    case Output::count: return "--count";
    case Output::capture: return "-w";
    case Output::text: return "printing";
    }
    std::abort();
}

/// tcpdump has one thread, so its time serves for both numbers of cores.
void compare_selecting(const Workshop& workshop, Summary& summary, const Sample& sample, Output output) {
    const std::string work = fmt::format("Selective filter, {} packets, {}", sample.name, name_of(output));
    if (available_cores() < 2) return summary.not_measured(work, "this machine has too few cores");
    Table table(fmt::format("{}: ms for {}", work, workshop.describe(sample)), {"tcpdump", "two cores", "one core"});
    for (const std::string& filter : selective_filters()) {
        const auto [tcpdump, two, one] =
            duel(workshop, {.sample = sample, .output = output, .on_one_core_too = true}, filter);
        table.add({tcpdump.milliseconds, two.milliseconds, one.milliseconds}, filter);
    }
    table.print_means();
    summary.at_least(work + ", two cores", table.ratio("tcpdump", "two cores"), 8);
    summary.at_least(work + ", one core", table.ratio("tcpdump", "one core"), 5);
}

}  // namespace

void measure_selecting(const Workshop& workshop, Summary& summary) {
    for (const Sample& sample : {full_size, snapped})
        for (const Output output : {Output::count, Output::capture})
            compare_selecting(workshop, summary, sample, output);
    // The kind of traffic matters most where packets are small, and the time is not in copying them.
    for (const Sample& sample : {snapped_tagged, snapped_ip6})
        compare_selecting(workshop, summary, sample, Output::capture);
}

void measure_writing(const Workshop& workshop, Summary& summary) {
    compare_speed(workshop, summary, "Writing most packets, two cores", {medium, Output::capture}, negated_filters(),
                  2);
}

void measure_printing(const Workshop& workshop, Summary& summary) {
    compare_speed(workshop, summary, "Printing most packets, few addresses, two cores", {few_hosts, Output::text},
                  negated_filters(), 5);
}

void measure_start_up(const Workshop& workshop, Summary& summary) {
    Table table(fmt::format("Start-up: ms to filter and print {}", workshop.describe(tiny)), {"tcpdump", "weir"});
    double worst = -INFINITY;
    for (const std::string& filter : mixed_filters()) {
        const auto [tcpdump, weir, _] = duel(workshop, {.sample = tiny, .output = Output::text, .rounds = 20}, filter);
        table.add({tcpdump.milliseconds, weir.milliseconds}, filter);
        worst = std::max(worst, weir.milliseconds - tcpdump.milliseconds);
    }
    table.print_means();
    summary.at_most("A 100-packet file, time beyond tcpdump's, worst filter", worst, 2, " ms");
}

/// With no filter and on every core, which is when the most is in flight.
void measure_memory(const Workshop& workshop, Summary& summary) {
    constexpr std::pair<Sample, Output> trials[] = {
        {full_size, Output::count}, {full_size, Output::capture}, {full_size, Output::text},
        {snapped, Output::count},   {snapped, Output::capture},
    };
    for (const auto& [sample, output] : trials) workshop.file_of(sample);
    Table table("Memory: peak resident MB, selecting every packet", {"tcpdump", "weir"});
    double worst = 0;
    for (const auto& [sample, output] : trials) {
        const auto [tcpdump, weir, _] = duel(workshop, {sample, output, available_cores(), 1}, "");
        table.add({tcpdump.peak_megabytes, weir.peak_megabytes},
                  fmt::format("{} packets, {}", sample.name, name_of(output)));
        worst = std::max(worst, weir.peak_megabytes);
    }
    summary.at_most("Peak memory", worst, 64, " MB");
}

}  // namespace weir::bench
