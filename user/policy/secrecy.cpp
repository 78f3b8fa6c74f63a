#include "user/policy/secrecy.hpp"

#include <fmt/format.h>

#include "vm/base/error.hpp"

namespace weir {

bool Secrecy::withholds(std::string_view map, const Audience& audience) const {
    const auto found = maps.find(map);
    if (found == maps.end()) return false;
    const auto& [recipients, is_held] = found->second;
    const bool is_released = audience.recipient && recipients.contains(*audience.recipient);
    return !is_released && !(is_held && audience.approved.contains(map));
}

std::string Secrecy::remedy_for(std::string_view map) const {
    const Terms& terms = maps.find(map)->second;
    std::vector<std::string> ways;
    for (const std::string& recipient : terms.recipients) ways.push_back("--as " + recipient);
    if (terms.is_held) ways.push_back(fmt::format("--approve {}", map));
    return ways.empty() ? "the policy releases it to nobody" : fmt::format("it takes {}", fmt::join(ways, " or "));
}

void Secrecy::check(const Audience& audience) const {
    for (const std::string& map : audience.approved) {
        const auto found = maps.find(map);
        if (found == maps.end() || found->second.is_held) continue;
        const Policy::Names& recipients = found->second.recipients;
        throw Error("map " + map, "the policy does not hold it for approval",
                    recipients.empty() ? "it is released to nobody"
                                       : fmt::format("ask for it as {}", fmt::join(recipients, " or ")));
    }
}

Secrecy secrecy_of(const Policy& policy, const Maps& maps, std::span<const Labels> labels) {
    Secrecy secrecy;
    for (MapIndex index = 0; index < maps.size(); ++index) {
        if (!(labels[index] & secret_label)) continue;
        const std::string& name = maps[index].name;
        Secrecy::Terms& terms = secrecy.maps[name];
        if (const auto found = policy.released.find(name); found != policy.released.end())
            terms.recipients = found->second;
        terms.is_held = policy.held.contains(name);
    }
    return secrecy;
}

}  // namespace weir
