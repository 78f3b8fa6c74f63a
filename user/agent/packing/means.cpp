#include "user/agent/packing/means.hpp"

#include <algorithm>
#include <ranges>

#include "user/agent/limits.hpp"

namespace weir::agent {
namespace {

/// About what fills 10 Gbit/s with the smallest frames.
constexpr uint64_t usual_packets_a_millisecond = 15'000;

/// The most that a manifest could state. Products of two such fit in `Amount`.
constexpr uint64_t most_currency = INT64_MAX;
__extension__ using Amount = unsigned __int128;

Amount capped(Amount amount) { return std::min<Amount>(amount, most_currency); }

/// A host keeps up to half of its allowance back for leaving, so each part is doubled.
Amount price_of_visit(const Stay& stay, const Prices& prices) {
    const Duration time = std::max<Duration>(stay.time, std::chrono::seconds(1));
    const Amount packets = stay.packets.value_or(time.count() * usual_packets_a_millisecond);
    return capped(2 * (capped(packets * prices.packet) + prices.leaving));
}

/// In visits, going backwards: a stage divides what it is given equally, and only a quorum's shares go on from a vote.
Amount visits_to_fund(const Charter& charter, const Prices& prices) {
    Amount visits = 0;
    for (const Stage& stage : charter.stages | std::views::reverse) {
        const Amount each = 1 + (visits + stage.quorum() - 1) / stage.quorum();
        visits = capped(each * stage.hosts.size());
    }
    // An agent that sends clones to every host keeps only its share.
    return prices.chooses_route ? capped((visits + 1) * charter.hosts.size()) : visits;
}

Amount visits_to_busiest_host(const Charter& charter, const Prices& prices) {
    std::vector<size_t> visits(charter.hosts.size());
    for (const Stage& stage : charter.stages)
        for (const auto* hosts : {&stage.hosts, &stage.standbys})
            for (const HostIndex host : *hosts) ++visits[host];
    return std::ranges::max(visits) + prices.chooses_route;
}

}  // namespace

Duration usual_patience(const Stay& stay) {
    return std::clamp<Duration>(stay.time, std::chrono::minutes(1), std::chrono::hours(1));
}

Duration usual_lifetime(const Charter& charter) {
    Duration slowest{};
    for (const Stage& stage : charter.stages)
        slowest += (charter.stay.time + charter.patience) * (1 + std::ssize(stage.standbys));
    // The last hour is left for hosts whose clocks are behind the owner's.
    return std::min<Duration>(std::chrono::days(1) + slowest, max_lifetime - std::chrono::hours(1));
}

void fund(Charter& charter, const Prices& prices) {
    const Amount visits = visits_to_fund(charter, prices);
    const Amount busiest = visits_to_busiest_host(charter, prices);
    const Amount visit = charter.ceiling != 0 ? charter.ceiling : price_of_visit(charter.stay, prices);
    if (charter.currency == 0) charter.currency = capped(visit * visits);
    if (charter.ceiling == 0)
        charter.ceiling = std::min<Amount>(std::max(visit, charter.currency / visits) * busiest, charter.currency);
}

}  // namespace weir::agent
