// Looks for the slow corner: a command that is behind its peer, or whose time grows faster than its input. The other
// sections check answers, and this one only that each command succeeds.
#include "tools/bench/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"

namespace weir::bench::survey {
namespace {

struct Group {
    const char* title;
    Jobs (*jobs)(const Site&);
    bool needs_kernel = false;
};

constexpr Group groups[] = {
    {"dump's printing, against tcpdump; 10,000 packets", printing_jobs},
    {"dump's files, against tcpdump unless another is named; 10,000 packets", file_jobs},
    {"verify, asm and disasm, against bpftool's loading and LLVM; 300 instructions", program_jobs},
    {"run, domains and learn; 10,000 packets", running_jobs},
    {"attach, list and detach, against bpftool", attaching_jobs, true},
    {"maps, against bpftool; 5,000 entries", map_jobs, true},
    {"live, against tcpdump unless another is named; starting and stopping, but CPU for 10,000 packets too", live_jobs,
     true},
};

struct Times {
    Figure wall, cpu;
};

struct Timed {
    std::string name;
    Times ours, theirs;
};

/// Sends the capture to a command that watches the wire. Returns how long that took, which is mostly up to the sender,
/// so the command's work on the packets shows in its CPU time alone.
double feed(const Site& site, const Entrant& entrant, const Child& child) {
    child.await(entrant.ready);
    const Stopwatch feeding;
    site.hooks->wire().replay(site.capture());
    if (entrant.is_slow_to_drain) std::this_thread::sleep_for(Wire::time_to_drain);
    child.interrupt();
    return feeding.milliseconds();
}

Cost run_once(const Site& site, const Entrant& entrant) {
    std::filesystem::remove_all(site.output());
    std::filesystem::create_directories(site.output());
    if (entrant.before) entrant.before();
    std::optional<Child> backdrop;
    if (!entrant.backdrop.empty())
        backdrop.emplace(Command{entrant.backdrop, site.input("backdrop.out"), site.input("backdrop.err")})
            .await("attached");

    Child child({entrant.words, site.input("entrant.out"), site.input("entrant.err")});
    const double feeding = entrant.ready.empty() ? 0 : feed(site, entrant, child);
    Cost cost = child.wait();
    cost.milliseconds -= feeding;
    return cost;
}

/// The best of several runs, and of fewer if they are long.
Times time_of(const Site& site, const Entrant& entrant) {
    constexpr int most_runs = 5;
    constexpr double enough_cpu_milliseconds = 120;
    Times best;
    double spent = 0;
    for (int run = 0; !entrant.words.empty() && run < most_runs && spent < enough_cpu_milliseconds; ++run) {
        const Cost cost = run_once(site, entrant);
        best = {std::min(cost.milliseconds, best.wall.value_or(INFINITY)),
                std::min(cost.cpu_milliseconds, best.cpu.value_or(INFINITY))};
        spent += cost.cpu_milliseconds;
    }
    return best;
}

std::vector<Timed> time_group(const Group& group, const Site& site) {
    std::vector<Timed> all;
    const Jobs jobs = group.jobs(site);
    site.workshop.settle(site.capture());
    for (const Job& job : jobs)
        all.push_back(job.grows || site.scale == 1 ? Timed{job.name, time_of(site, job.ours), time_of(site, job.theirs)}
                                                   : Timed{job.name});
    return all;
}

/// The largest figure so far, and whose it is.
struct Worst {
    void consider(Figure candidate, std::string_view name) {
        if (candidate > figure) figure = candidate, job = name;
    }

    Figure figure;
    std::string job;
};

struct Findings {
    void consider(const Timed& small, const Timed& large) {
        for (const Timed* timed : {&small, &large}) {
            if (!timed->theirs.wall) continue;
            lag.consider(*timed->ours.wall - *timed->theirs.wall, small.name);
            cpu_lag.consider(*timed->ours.cpu - *timed->theirs.cpu, small.name);
        }
        growth.consider(over(large.ours.wall, small.ours.wall), small.name);
    }

    Worst lag, cpu_lag, growth;
};

void survey_group(const Group& group, const Workshop& workshop, const HookBench* hooks, Findings& findings) {
    const std::vector<Timed> smalls = time_group(group, {workshop, hooks, 1});
    const std::vector<Timed> larges = time_group(group, {workshop, hooks, 10});
    Table table(fmt::format("Commands: {}. ms, then the same for ten times the input.", group.title),
                {"weir", "peer", "ratio", "weir", "peer", "ratio", "growth", "CPU ratio", "CPU growth"});
    for (size_t i = 0; i < smalls.size(); ++i) {
        const Timed &small = smalls[i], &large = larges[i], &largest = large.ours.wall ? large : small;
        table.add({small.ours.wall, small.theirs.wall, over(small.theirs.wall, small.ours.wall), large.ours.wall,
                   large.theirs.wall, over(large.theirs.wall, large.ours.wall), over(large.ours.wall, small.ours.wall),
                   over(largest.theirs.cpu, largest.ours.cpu), over(large.ours.cpu, small.ours.cpu)},
                  small.name);
        findings.consider(small, large);
    }
}

}  // namespace
}  // namespace weir::bench::survey

void weir::bench::measure_commands(const Workshop& workshop, Summary& summary) {
    std::optional<HookBench> hooks;
    if (const std::string_view obstacle = kernel_obstacle(); obstacle.empty())
        hooks.emplace(workshop);
    else
        summary.not_measured("Commands that use the kernel, and bpftool as a peer", obstacle);
    survey::Findings findings;
    for (const survey::Group& group : survey::groups)
        if (hooks || !group.needs_kernel) survey_group(group, workshop, hooks ? &*hooks : nullptr, findings);
    summary.at_most("Furthest behind its peer: " + findings.lag.job, findings.lag.figure, 2, " ms");
    summary.at_most("The same, by CPU time: " + findings.cpu_lag.job, findings.cpu_lag.figure, 2, " ms");
    summary.at_most("Most growth for 10x the input: " + findings.growth.job, findings.growth.figure, 10, "x");
}
