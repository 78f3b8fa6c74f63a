#include "user/agent/harden/fault.hpp"

#include <algorithm>

namespace weir::agent::harden {
namespace {

/// Once, for a spell, now and then, or throughout, each as likely as another. It always includes `first`.
std::vector<bool> schedule(size_t packets, size_t first, Dice& dice) {
    std::vector<bool> strikes(packets);
    const unsigned chance = dice.magnitude(25);
    switch (dice.below(4)) {
    case 0: break;
    case 1: std::fill_n(strikes.begin() + first, dice.magnitude(packets - first), true); break;
    case 2: std::generate(strikes.begin(), strikes.end(), [&] { return dice.percent(chance); }); break;
    default: strikes.flip();
    }
    strikes[first] = true;
    return strikes;
}

/// All that have the same bytes where IPv4 keeps its addresses: a host that hides a conversation.
std::vector<bool> packets_like(const Sample& sample, size_t model) {
    const auto addresses = [](const SamplePacket& packet) {
        return packet.frame.size() < 34 ? 0 : load<uint64_t>(&packet.frame[26]);
    };
    std::vector<bool> strikes;
    for (const SamplePacket& packet : sample) strikes.push_back(addresses(packet) == addresses(sample[model]));
    return strikes;
}

const Helper* helper_at(const Subject& subject, Site site) {
    return helper_called(subject.programs[site.program].code()[site.pc]);
}

std::vector<Site> sites_for(Fault::Kind kind, const Subject& subject, const Profile& profile) {
    std::vector<Site> sites;
    for (const auto& [site, packets] : profile) {
        const Helper* helper = helper_at(subject, site);
        if (kind == Fault::Kind::skipped_code || (helper && helper->result != Helper::Result::nothing))
            sites.push_back(site);
    }
    return sites;
}

}  // namespace

std::optional<Fault> draw_fault(Fault::Kind kind, const Subject& subject, const Sample& sample, const Profile& profile,
                                Dice& dice) {
    Fault fault{kind, dice.word(), std::vector<bool>(sample.size())};
    const size_t first = dice.below(sample.size());
    switch (kind) {
    case Fault::Kind::altered_state: fault.strikes[first] = true; return fault;
    case Fault::Kind::withheld_packets:
        fault.strikes = dice.percent(25) ? packets_like(sample, first) : schedule(sample.size(), first, dice);
        fault.is_seamless = dice.percent(50);
        return fault;
    case Fault::Kind::wrong_clock:
        fault.is_seamless = dice.percent(50);
        if (!fault.is_seamless) fault.strikes = schedule(sample.size(), first, dice);
        return fault;
    case Fault::Kind::lying_helper:
    case Fault::Kind::failing_helper:
    case Fault::Kind::skipped_code: break;
    }
    const std::vector<Site> sites = sites_for(kind, subject, profile);
    if (sites.empty()) return std::nullopt;
    const Site site = dice.pick(sites);
    fault.strikes = schedule(sample.size(), dice.pick(profile.at(site)), dice);
    if (kind != Fault::Kind::skipped_code) fault.helper = helper_at(subject, site);
    if (kind == Fault::Kind::skipped_code || dice.percent(50)) fault.site = site;
    return fault;
}

}  // namespace weir::agent::harden
