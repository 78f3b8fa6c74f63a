#include "user/policy/oversight.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace weir {
namespace {

bool data_covers(const Policy::Data& wider, const Policy::Data& narrower) {
    return (narrower.parts & ~wider.parts) == 0 && std::ranges::includes(wider.maps, narrower.maps);
}

}  // namespace

Accounts Oversight::accounts_in(Bytes value) const {
    Accounts accounts;
    if (policy) accounts.bill = load<Account>(value.data());
    for (size_t i = 0; i < guarded_lines.size(); ++i)
        if (const auto packets = load<uint64_t>(&value[Ledger::offset_of_stop(i)]))
            accounts.stops.push_back({guarded_lines[i], packets});
    std::ranges::sort(accounts.stops, [](const Accounts::Stops& a, const Accounts::Stops& b) {
        return std::tie(b.packets, a.place.program, a.place.instruction) <
               std::tie(a.packets, b.place.program, b.place.instruction);
    });
    return accounts;
}

/// What the old programs were not kept from can be in any of their maps.
bool Oversight::may_inherit(MapIndex map, const Oversight& old, MapIndex old_map) const {
    const Policy lenient{.secret = {}};
    const Policy& then = old.policy ? *old.policy : lenient;
    const Policy& now = policy ? *policy : lenient;
    Labels held = old.policy ? old.map_labels[old_map] : 0;
    if (!data_covers(then.secret, now.secret)) held |= secret_label;
    if (!data_covers(then.untrusted, now.untrusted)) held |= untrusted_label;
    return (held & ~(policy ? map_labels[map] : 0)) == 0;
}

/// A program can put whatever it handles in a map, so one who may see all of those learns no more from its paths.
std::optional<std::string> Oversight::why_paths_are_withheld(const Audience& audience) const {
    for (const auto& [map, terms] : secrecy.maps)
        if (secrecy.withholds(map, audience))
            return fmt::format("it would show what is in {}, which is withheld; {}", map, secrecy.remedy_for(map));
    if (handles_secrets && secrecy.maps.empty()) return "it would show the secrets that the program reads";
    return std::nullopt;
}

}  // namespace weir
