// The owner's part, through its commands.
#pragma once

#include "tools/fleet/audit.hpp"

namespace weir::fleet {

struct Journey {
    const Plan& plan;
    std::string id;
};

class Owner {
public:
    /// Packs `program` for each plan, and waits until every host can be heard from.
    Owner(const process::Deployment& deployment, const std::filesystem::path& program);

    /// Between sendings it is away, or it collects and is killed at that.
    std::vector<Journey> send(size_t count, uint64_t seed);
    unsigned times_killed() const { return times_killed_; }

    /// Waits for each to end, though not for ever.
    void await(const std::vector<Journey>& journeys) const;
    /// Takes in all that hosts still have for it. Returns those that never stopped holding something.
    Words drain() const;
    Json answer_to(const Journey& journey) const;

private:
    /// Returns what it printed, whatever its exit status. Throws an `Error` if it crashes.
    std::string attempt(const Words& arguments) const;
    bool is_drained(const std::string& host) const;

    const process::Deployment& deployment_;
    unsigned times_killed_ = 0;
};

}  // namespace weir::fleet
