#include "tests/user/host/journey_checks.hpp"

#include <algorithm>

namespace weir::test::custody {

void expect_whole(Simulation& fleet, const agent::JourneyId& journey, uint64_t visits, Place place) {
    const agent::Answer answer = fleet.answer(journey);
    expect(answer.is_complete && answer.is_intact, "a complete answer, not:\n" + as_text(answer), place);
    expect_equal(answer.merged.packets, visits * Simulation::packets, "the packets counted", place);
    expect_equal(fleet.unfinished(), 0U, "what is unfinished", place);
}

uint64_t hops_made(Simulation& fleet, const agent::JourneyId& journey) {
    const agent::Dossier dossier = fleet.dossier(journey);
    uint64_t most = 0;
    for (const agent::Homecoming& homecoming : dossier.homecomings)
        most = std::max(most, hops_in(dossier.sent.charter.body, homecoming.state.maps));
    return most;
}

agent::Entry entry_by(Simulation& fleet, const agent::JourneyId& journey, const std::string& host) {
    for (const agent::Link& receipt : fleet.dossier(journey).receipts)
        if (receipt.entry.signer == fleet.key(host)) return receipt.entry.body;
    fail_test("there is no receipt from " + host);
}

agent::Standing standing_of(const agent::Answer& answer, const std::string& host) {
    const auto& hosts = answer.charter.hosts;
    return answer.hosts.at(std::ranges::find(hosts, host, &agent::Destination::name) - hosts.begin()).standing;
}

void hold_back(Simulation& fleet, const std::string& from, std::vector<agent::Bundle>& held) {
    fleet.censor = [&, from](host::SignedLetter& letter) {
        const auto* transfer = std::get_if<host::Transfer>(&letter->content);
        if (!transfer || letter.signer != fleet.key(from)) return true;
        held.push_back(agent::read_bundle(transfer->bundle, "a bundle"));
        return false;
    };
}

agent::Bundle resigned(agent::Bundle bundle, const agent::SecretKey& key,
                       const std::function<void(agent::Entry&)>& change) {
    agent::Entry entry = bundle.last_entry().body;
    change(entry);
    bundle.to = entry.next.front().to;
    bundle.trail.back().entry = agent::sign(entry, key);
    return bundle;
}

}  // namespace weir::test::custody
