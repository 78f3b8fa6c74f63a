#include "tests/user/agent/scripted_fleet.hpp"

#include <algorithm>

#include "user/agent/chain.hpp"
#include "user/agent/vote.hpp"

namespace weir::test {
namespace {

constexpr std::string_view simulated_source = R"(
#include "weir.h"

#define MAP(name, kind, entries, value_type) \
    struct { __uint(type, kind); __uint(max_entries, entries); __type(key, __u32); __type(value, value_type); } \
    name SEC(".maps")

struct size { __u32 packets, largest; };
struct alarm { __u32 code; };

MAP(total, BPF_MAP_TYPE_ARRAY, 1, __u64);
MAP(hops, BPF_MAP_TYPE_ARRAY, 1, __u64);
MAP(sizes, BPF_MAP_TYPE_HASH, 64, struct size);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); __type(value, struct alarm);
} alarms SEC(".maps");

SEC("xdp")
int count(struct xdp_md* context) {
    const __u32 key = 0;
    __u64* packets = bpf_map_lookup_elem(&total, &key);
    if (!packets || !bpf_map_lookup_elem(&hops, &key)) return XDP_PASS;
    weir_count(packets, 1);
    if (!bpf_map_lookup_elem(&sizes, &key)) bpf_ringbuf_output(&alarms, &(struct alarm){1}, sizeof(struct alarm), 0);
    return XDP_PASS;
}

WEIR_LICENSE;
)";

constexpr std::string_view simulated_maps = R"(
[maps.hops]
role = "carried"
[maps.sizes]
merge = { packets = "sum", largest = "max" }
)";

template <class... Numbers>
agent::Blob packed_numbers(Numbers... numbers) {
    agent::Blob bytes;
    const auto append = [&](auto number) {
        bytes.resize(bytes.size() + sizeof number);
        store(&bytes[bytes.size() - sizeof number], number);
    };
    (append(numbers), ...);
    return bytes;
}

}  // namespace

ScriptedFleet::ScriptedFleet(std::string_view manifest)
    : packed_(fleet_.pack(std::string(manifest).append(simulated_maps), simulated_source)) {}

void ScriptedFleet::amend(const std::function<void(agent::Charter&)>& change) {
    change(packed_.charter.body);
    packed_.charter = agent::sign(packed_.charter.body, owner());
}

agent::HostIndex ScriptedFleet::index_of(std::string_view host) const {
    return std::ranges::find(charter().hosts, host, &agent::Destination::name) - charter().hosts.begin();
}

uint32_t ScriptedFleet::map(std::string_view name) const {
    return std::ranges::find(charter().maps, name, &agent::MapTerms::name) - charter().maps.begin();
}

agent::MapImage ScriptedFleet::counter(uint64_t count) { return packed_numbers(uint32_t{0}, count); }

uint64_t ScriptedFleet::count_in(const agent::MapImage& image) {
    return image.empty() ? 0 : load<uint64_t>(&image.at(sizeof(uint32_t)));
}

agent::Answer ScriptedFleet::answer() { return answer(dossier()); }

agent::Dossier& ScriptedFleet::dossier() {
    if (dossier_) return *dossier_;
    dossier_ = {agent::launch(packed_, owner(), time)};
    hand_over(dossier_->sent);
    for (;;) {
        std::deque<agent::Bundle>& queue = in_flight_.empty() ? delayed_ : in_flight_;
        if (queue.empty()) break;
        agent::Bundle next = std::move(queue.front());
        queue.pop_front();
        deliver(std::move(next));
    }
    for (const auto& [seat, ballots] : ballots_)
        for (const agent::Bundle& ballot : ballots) send_home(ballot, agent::Entry::Outcome::undecided);
    return *dossier_;
}

const agent::SecretKey& ScriptedFleet::key_for(const agent::PublicKey& key) const {
    return key == owner().public_key() ? owner() : key_of(agent::name_of(packed_.charter, key));
}

void ScriptedFleet::hand_over(const agent::Bundle& bundle) {
    const agent::PublicKey& sender = bundle.last_entry().signer;
    const bool calls_dead = hosts_[agent::name_of(packed_.charter, sender)].calls_next_dead;
    for (const agent::Handover& handover : bundle.last_entry()->next) {
        agent::Bundle copy = bundle;
        copy.to = handover.to;
        if (copy.to.is_home()) {
            dossier_->homecomings.push_back({sender, time, copy.cargo == packed_.cargo, copy.trail, copy.state});
            continue;
        }
        const Host& host = hosts_[name_at(copy.to)];
        if (!host.is_dead && !calls_dead) (host.is_slow ? delayed_ : in_flight_).push_back(copy);
        if (!host.is_dead && !host.is_slow && !calls_dead) continue;
        time += charter().patience;
        give_up(std::move(copy));
    }
}

void ScriptedFleet::give_up(agent::Bundle bundle) {
    const auto& last = bundle.last_entry();
    std::vector<agent::Leg> instead = agent::legs_past(charter(), bundle.to);
    for (const agent::Leg& standby : agent::standbys_for(charter(), bundle.to)) {
        if (!standbys_used_.emplace(last.signer, standby).second) continue;
        instead = {standby};
        break;
    }
    const agent::Link link{
        sign(agent::reroute(last, *last->handover_to(bundle.to), instead, time), key_for(last.signer))};
    if (hosts_[agent::name_of(packed_.charter, last.signer)].sends_receipts) dossier_->receipts.push_back(link);
    bundle.trail.push_back(link);
    hand_over(bundle);
}

void ScriptedFleet::deliver(agent::Bundle bundle) {
    time += agent::Duration(1);
    if (const auto flaw = agent::flaw_in(bundle)) {
        const agent::Statement statement{.journey = bundle.journey(),
                                         .time = time,
                                         .sender = bundle.last_entry().signer,
                                         .text = *flaw,
                                         .owner = bundle.owner(),
                                         .is_for_flaw = true};
        dossier_->statements.push_back(sign(statement, key_of(name_at(bundle.to))));
        // A hand-over that its own sender has spoilt cannot be rerouted.
        if (bundle.last_entry()->handover_to(bundle.to) && is_leg(charter(), bundle.to)) give_up(std::move(bundle));
        return;
    }
    arrivals_.push_back(bundle);
    if (visited_.contains(bundle.to)) return send_home(bundle, agent::Entry::Outcome::repeated);
    if (const auto vote = agent::ballot_of(bundle)) return hold_ballot(std::move(bundle), vote->stage);
    visit(bundle, {bundle});
}

void ScriptedFleet::hold_ballot(agent::Bundle ballot, uint16_t stage) {
    std::vector<agent::Bundle>& held = ballots_[{ballot.to, stage}];
    const auto has_same_voter = [&](const agent::Bundle& other) { return ballot_of(other) == ballot_of(ballot); };
    if (std::ranges::any_of(held, has_same_voter)) return send_home(ballot, agent::Entry::Outcome::repeated);
    held.push_back(ballot);
    std::vector<const agent::State*> states;
    for (const agent::Bundle& one : held) states.push_back(&one.state.maps);
    auto agreed = agent::count_votes(charter(), charter().stages[stage], states);
    if (!agreed) return;
    if (const auto& miscount = hosts_[name_at(ballot.to)].miscount) miscount(*agreed);

    ballot.state = agent::salted(*agreed);
    ballot.trail.clear();
    std::set<agent::Digest> seen;
    for (const agent::Bundle& one : held)
        for (const agent::Link& link : one.trail)
            if (seen.insert(link.entry.digest()).second) ballot.trail.push_back(link);
    visit(std::move(ballot), std::exchange(held, {}));
}

ScriptedFleet::Draft ScriptedFleet::draft_for(const agent::Bundle& bundle, const std::vector<agent::Bundle>& from,
                                              agent::Entry::Outcome outcome) {
    Draft draft{{.journey = bundle.journey(), .leg = bundle.to, .outcome = outcome, .arrived = time, .left = time}};
    uint64_t currency = 0;
    for (const agent::Bundle& one : from) {
        draft.entry.parents.push_back(one.last_entry().digest());
        currency += one.last_entry()->handover_to(one.to)->currency;
    }
    draft.entry.state_in = draft.entry.state_out = bundle.state.digest();
    draft.entry.next = agent::divide(std::min(currency, charter().currency), {agent::Leg{}});
    return draft;
}

void ScriptedFleet::send_home(const agent::Bundle& bundle, agent::Entry::Outcome outcome) {
    depart(bundle, draft_for(bundle, {bundle}, outcome));
}

agent::Testimony ScriptedFleet::testimony_of(const agent::Bundle& bundle, const Draft& draft) const {
    const auto reader_of = [](const agent::State& maps) {
        return [maps](uint32_t index) { return maps.contains(index) ? maps.at(index) : agent::MapImage(); };
    };
    agent::State at_the_end = draft.findings.results;
    at_the_end.insert(draft.carried.begin(), draft.carried.end());
    agent::Watch watch;
    watch.arrive(charter(), bundle.cargo, reader_of(bundle.state.maps), {});
    watch.depart(charter(), reader_of(at_the_end), {.packets = draft.findings.packets});
    return watch.testimony;
}

void ScriptedFleet::visit(agent::Bundle bundle, const std::vector<agent::Bundle>& from) {
    using Outcome = agent::Entry::Outcome;
    const agent::Leg leg = bundle.to;
    const Host& host = hosts_[name_at(leg)];
    visited_.insert(leg);
    Draft draft = draft_for(bundle, from, host.refuses ? Outcome::refused : Outcome::visited);
    auto& [entry, findings, carried] = draft;
    if (agent::ballot_of(from[0])) findings.came = bundle.state;
    if (host.refuses) {
        findings.objection = {"it may not use ring buffers", "ask the operator", "count", 0};
    } else {
        findings.packets = uint64_t{1} << 4 * leg.stage;
        findings.results[map("total")] = counter(findings.packets);
        findings.results[map("sizes")] = packed_numbers(uint32_t{80}, uint32_t{1}, uint32_t{100} + leg.stage);
        findings.events[map("alarms")] = {packed_numbers(uint32_t{leg.stage})};
        carried[map("hops")] = counter(count_in(agent::State(bundle.state.maps)[map("hops")]) + 1);
        entry.spent = 2 * findings.packets;
        findings.testimony = testimony_of(bundle, draft);
    }
    const uint64_t left = entry.next[0].currency - std::min(entry.spent, entry.next[0].currency);
    entry.next =
        agent::divide(left, host.refuses ? legs_past(charter(), leg) : legs_after(charter(), leg, host.choice));
    if (host.lie && !host.refuses) host.lie(draft);
    depart(bundle, draft);
    if (!host.signs_twice || host.refuses) return;
    entry.next = agent::divide(left, {agent::Leg{}});
    depart(std::move(bundle), std::move(draft));
}

void ScriptedFleet::depart(agent::Bundle bundle, Draft draft) {
    using Outcome = agent::Entry::Outcome;
    auto& [entry, findings, carried] = draft;
    const std::string& name = name_at(bundle.to);
    const Host& host = hosts_[name];
    if (entry.outcome == Outcome::visited) {
        bundle.state = agent::salted(carried);
        entry.state_out = bundle.state.digest();
        if (is_replica(charter(), bundle.to)) findings.went = bundle.state;
    }
    agent::Blob sealed;
    if (entry.outcome == Outcome::visited || entry.outcome == Outcome::refused) {
        sealed = agent::seal_findings(findings, entry, owner().public_key());
        if (host.misseal) host.misseal(sealed);
        entry.findings = agent::digest_of_findings(sealed);
        entry.sent_findings_home = charter().reports_from_each;
    }
    agent::Link receipt{sign(entry, key_of(name))};
    bundle.trail.push_back(receipt);
    (entry.sent_findings_home ? receipt : bundle.trail.back()).findings = std::move(sealed);
    if (host.sends_receipts) dossier_->receipts.push_back(std::move(receipt));
    if (host.meddle) host.meddle(bundle);
    hand_over(bundle);
}

}  // namespace weir::test
