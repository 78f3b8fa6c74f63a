#include "user/host/custody/holding.hpp"

#include <algorithm>

#include "user/agent/limits.hpp"
#include "user/agent/wording.hpp"
#include "user/host/custody/budgets.hpp"
#include "user/host/custody/guard.hpp"
#include "user/host/custody/outbox.hpp"

namespace weir::host {
namespace {

/// What could not be sent is left out, and the owner is told.
void hold_to_size(Parting& parting, const agent::Bundle& bundle, uint64_t max_size) {
    const auto fail = [&](const char* cause) {
        parting.findings->ending = agent::Findings::Ending::failed;
        parting.findings->objection = {cause, "make its maps smaller"};
    };
    if (parting.carried &&
        agent::encode(bundle.charter, bundle.cargo, bundle.trail, *parting.carried).size() > max_size) {
        fail("its state has outgrown the limit on a bundle");
        parting.carried = bundle.state.maps;
        parting.legs = {agent::Leg{}};
    }
    if (bundle.trail.size() + 3 > agent::max_trail) parting.legs = {agent::Leg{}};
}

void hold_findings_to_size(agent::Findings& findings) {
    if (agent::encode(findings).size() <= agent::max_bundle_size) return;
    findings = {.ending = agent::Findings::Ending::failed,
                .objection = {{"its results have outgrown the limit on a letter", "make its maps smaller"}}};
}

/// Findings leave half of the limit to the state and to later hosts, even once replicas' trails have been merged.
bool has_room_for(const Blob& findings, const agent::Bundle& bundle, const agent::Leg& leg, uint64_t max_size) {
    const agent::Charter& charter = bundle.charter.body;
    const size_t copies = agent::is_replica(charter, leg) ? charter.stages[leg.stage].hosts.size() : 1;
    return agent::encode(bundle).size() + copies * findings.size() <= max_size / 2;
}

}  // namespace

Holding holding_with(Store& store, HoldingId id) {
    return store.row<Holding>("SELECT * FROM holdings WHERE id = ?", id).value();
}

std::optional<agent::Bundle> bundle_of(Step& step, const Holding& holding) {
    step.bytes_read += holding.size;
    auto bundle = step.store.unwrap_bundle(holding.journey, holding.parcel.value_or(0));
    if (bundle) return bundle;
    step.store.run("DELETE FROM holdings WHERE id = ?", holding.id);
    step.log("damaged", holding.journey);
    return std::nullopt;
}

void bill_up_to(Step& step, Holding& holding, uint64_t spent) {
    const uint64_t more = left_of(spent, holding.spent);
    if (more == 0) return;
    holding.spent = spent;
    const uint64_t before = step.store.number("SELECT spent FROM journeys WHERE id = ?", holding.journey);
    step.store.run("UPDATE journeys SET spent = ? WHERE id = ?", saturated_sum(before, more), holding.journey);
    step.store.run("UPDATE holdings SET spent = ? WHERE id = ?", spent, holding.id);
    charge(step.store, holding.domain, more);
}

void depart(Step& step, const Holding& holding, agent::Bundle bundle, Parting parting, uint64_t max_size) {
    const agent::Charter& charter = bundle.charter.body;
    if (holding.is_visit && holding.vote && parting.findings) parting.findings->came = bundle.state;
    hold_to_size(parting, bundle, max_size);
    agent::Entry entry{.journey = holding.journey,
                       .parents = holding.parents,
                       .leg = holding.leg,
                       .outcome = parting.outcome,
                       .arrived = holding.arrived,
                       .left = std::max(step.now, holding.arrived),
                       .gaps = holding.gaps,
                       .spent = holding.spent,
                       .state_in = bundle.state.digest(),
                       .next = agent::divide(left_of(holding.currency, holding.spent), parting.legs)};
    if (parting.carried) {
        bundle.state = agent::salted(std::move(*parting.carried));
        if (agent::is_replica(charter, holding.leg)) parting.findings->went = bundle.state;
    }
    entry.state_out = bundle.state.digest();

    LogEvent::Details details{{"outcome", std::string(agent::word_for(entry.outcome))},
                              {"spent", entry.spent},
                              {"next", agent::destinations_text(charter, entry)}};
    Blob sealed;
    if (parting.findings) {
        if (parting.findings->objection) details.emplace_back("cause", parting.findings->objection->cause);
        hold_findings_to_size(*parting.findings);
        sealed = agent::seal_findings(std::move(*parting.findings), entry, bundle.owner());
        entry.sent_findings_home = charter.reports_from_each || !has_room_for(sealed, bundle, holding.leg, max_size);
    }
    step.log("left", holding.journey, std::move(details));

    agent::Link receipt{agent::sign(std::move(entry), step.store.key(charter.hosts[holding.leg.host()].key))};
    bundle.trail.push_back(receipt);
    (receipt.entry->sent_findings_home ? receipt : bundle.trail.back()).findings = std::move(sealed);
    step.store.run("UPDATE holdings SET state = 'leaving', due = NULL, parcel = NULL, checkpoint = NULL WHERE id = ?",
                   holding.id);
    step.store.run("DELETE FROM claims WHERE holding = ?", holding.id);
    // An owner who has the agent back then has this receipt too. Otherwise the next host is not kept waiting.
    const auto signed_charter = bundle.charter;
    const bool goes_home = parting.legs[0].is_home();
    if (goes_home) outbox::post_receipt(step, signed_charter, receipt);
    guard::hand_over(step, holding.id, std::move(bundle));
    if (!goes_home) outbox::post_receipt(step, signed_charter, std::move(receipt));
}

void report_if_gone(Step& step, HoldingId id) {
    if (guard::status_of(step.store, id) != Reply::Status::passed_on ||
        !step.store.run("UPDATE holdings SET state = 'gone' WHERE id = ? AND state = 'leaving'", id))
        return;
    for (const auto& [ticket, sender, recipient] : step.store.rows<std::tuple<Ticket, PublicKey, PublicKey>>(
             "SELECT ticket, sender, recipient FROM arrivals WHERE holding = ?", id))
        step.send(recipient, sender, Reply{ticket, {}, Reply::Status::passed_on});
}

}  // namespace weir::host
