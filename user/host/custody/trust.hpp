// Whom a host listens to, and how often.
#pragma once

#include "user/agent/roster.hpp"
#include "user/host/custody/settings.hpp"

namespace weir::host {

/// A bucket of tokens.
class RateLimit {
public:
    RateLimit(double per_second, double burst) : per_second_(per_second), burst_(burst), tokens_(burst) {}

    bool admits(agent::Time now);

private:
    double per_second_, burst_, tokens_;
    agent::Time filled_;
};

class Trust {
public:
    /// It borrows the settings.
    explicit Trust(const HostSettings& settings) : settings_(settings) {}

    void use(agent::Roster roster);
    const agent::Roster& roster() const { return roster_; }

    bool is_host(const agent::PublicKey& key) const { return hosts_.contains(key); }
    bool is_named_owner(const agent::PublicKey& key) const { return settings_.owners.contains(key); }
    bool is_known(const agent::PublicKey& key) const { return is_host(key) || is_named_owner(key); }
    /// Null if that key's agents are not taken.
    const Welcome* welcome_for(const agent::PublicKey& owner) const;
    /// Why a journey may not be here, whatever its programs do.
    std::optional<std::string> objection_to(const agent::PublicKey& owner) const;
    std::optional<std::string> objection_to(const agent::Signed<agent::Charter>& charter) const;

    /// Each known key has its own rate, and all strangers share one.
    bool has_time_for(const agent::PublicKey& sender, agent::Time now);
    /// For a reply to someone who has nothing here. Strangers share one a minute, since each makes a mailbox.
    bool may_answer(const agent::PublicKey& sender, agent::Time now);

private:
    const HostSettings& settings_;
    agent::Roster roster_;
    std::set<agent::PublicKey> hosts_;
    std::map<agent::PublicKey, RateLimit> rates_;
    RateLimit answers_to_strangers_{1.0 / 60, 32};
};

}  // namespace weir::host
