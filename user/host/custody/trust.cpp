#include "user/host/custody/trust.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir::host {

bool RateLimit::admits(agent::Time now) {
    const std::chrono::duration<double> passed = now - std::exchange(filled_, now);
    tokens_ = std::min(tokens_ + std::max(passed.count(), 0.0) * per_second_, burst_);
    if (tokens_ < 1) return false;
    --tokens_;
    return true;
}

void Trust::use(agent::Roster roster) {
    roster_ = std::move(roster);
    hosts_.clear();
    for (const auto& [name, host] : roster_.hosts) {
        hosts_.insert(host.key);
        hosts_.insert(host.former.begin(), host.former.end());
    }
}

const Welcome* Trust::welcome_for(const agent::PublicKey& owner) const {
    return roster_.has_revoked(owner) ? nullptr : settings_.welcome_for(owner);
}

std::optional<std::string> Trust::objection_to(const agent::PublicKey& owner) const {
    if (roster_.has_revoked(owner)) return "its owner's key is revoked";
    if (!settings_.welcome_for(owner)) return "its owner's key is not trusted here";
    return std::nullopt;
}

std::optional<std::string> Trust::objection_to(const agent::Signed<agent::Charter>& charter) const {
    if (auto cause = objection_to(charter.signer)) return cause;
    for (const agent::Destination& host : charter->hosts)
        if (!roster_.vouches_for(host))
            return roster_.has_revoked(host.key)
                       ? fmt::format("it names a key for {} that is revoked", host.name)
                       : fmt::format("it names a key for {} that is not in this host's roster", host.name);
    return std::nullopt;
}

bool Trust::has_time_for(const agent::PublicKey& sender, agent::Time now) {
    const auto rate = static_cast<double>(settings_.limits.arrivals);
    return rates_.try_emplace(is_known(sender) ? sender : agent::PublicKey{}, rate, rate).first->second.admits(now);
}

bool Trust::may_answer(const agent::PublicKey& sender, agent::Time now) {
    return is_known(sender) || answers_to_strangers_.admits(now);
}

}  // namespace weir::host
