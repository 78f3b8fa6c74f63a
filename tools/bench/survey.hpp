// The jobs of the `commands` section: every command and mode, at two sizes, beside its best peer.
#pragma once

#include <functional>

#include "tools/bench/hook_bench.hpp"

namespace weir::bench::survey {

struct Entrant {
    Words words;                   ///< Empty if there is no peer.
    std::function<void()> before;  ///< Each run, and outside its time.
};

struct Job {
    std::string name;
    Entrant ours;
    Entrant theirs;
    bool grows = true;  ///< Its input is in proportion to the scale.
};

using Jobs = std::vector<Job>;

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
    /// That many addresses, which are the same in every run.
    static Words addresses(uint32_t count);
};

// Each makes its inputs, and the jobs hold until another is called.
Jobs printing_jobs(const Site& site);
Jobs file_jobs(const Site& site);
Jobs program_jobs(const Site& site);
Jobs running_jobs(const Site& site);
/// These two require `hooks`.
Jobs attaching_jobs(const Site& site);
Jobs map_jobs(const Site& site);

}  // namespace weir::bench::survey
