// The jobs of the `commands` section: every command and mode, at two sizes, beside its best peer.
#pragma once

#include <functional>

#include "tools/bench/hook_bench.hpp"

namespace weir::bench::survey {

struct Entrant {
    Words words;                   ///< Empty if there is no peer.
    std::function<void()> before;  ///< Each run, and outside its time.
    /// If it watches the wire, what it says once it is ready. It is then sent the capture, which is outside its
    /// time by the wall clock, and interrupted.
    std::string ready;
    bool is_slow_to_drain = false;  ///< It is given `Wire::time_to_drain` as well.
    Words backdrop;                 ///< A command that has said "attached", and runs meanwhile.
};

struct Job {
    std::string name;
    Entrant ours;
    Entrant theirs;
    bool grows = true;  ///< Its input is in proportion to the scale.
};

using Jobs = std::vector<Job>;

constexpr const char* few_packets = "(udp and not portrange 1-1023 and less 300) or tcp dst portrange 8100-8120";
constexpr const char* most_packets = "not (src net 10.2.0.0/15 or dst port 5432)";

/// Where jobs find their inputs and leave their outputs.
struct Site {
    const Workshop& workshop;
    const HookBench* hooks;  ///< Null without the privilege.
    uint32_t scale;          ///< 1 or 10.

    std::string input(std::string_view name) const { return workshop.temporary(name); }
    /// In a folder that is emptied before each run.
    std::string output(std::string_view name = "") const { return workshop.temporary("survey") / name; }
    std::string written(std::string_view name, std::string_view text) const;
    /// Keeps what a command prints.
    std::string printed(std::string_view name, Words words) const;
    Words weir(Words arguments) const;
    std::string filter(std::string_view name) const;
    /// Traffic with a seed and a mix that no other section uses.
    std::string capture(uint64_t seed = 7919) const;
    /// A file of 10,000 addresses for each unit of scale.
    std::string list_of_hosts() const;
    /// A file that lays out that many domains, each of which counts flows.
    std::string domains(uint32_t count) const;
    /// A file that grants nearly everything, but keeps the payload secret.
    std::string policy() const;
};

/// The same arguments for both.
Job against_tcpdump(const Site& site, std::string name, const Words& arguments, const std::string& filter = "");
/// The peer is named after the job.
Job with_peer(Job job, Words peer);

// Each makes its inputs, and the jobs hold until another is called.
Jobs printing_jobs(const Site& site);
Jobs file_jobs(const Site& site);
Jobs program_jobs(const Site& site);
Jobs running_jobs(const Site& site);
/// These require `hooks`.
Jobs attaching_jobs(const Site& site);
Jobs map_jobs(const Site& site);
Jobs live_jobs(const Site& site);

}  // namespace weir::bench::survey
