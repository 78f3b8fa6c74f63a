#include "tests/user/host/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/support/test.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/wording.hpp"

namespace weir::test {
namespace {

constexpr std::string_view traveller_source = R"(
#include "weir.h"

#define COUNTER(name) struct { \
    __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, __u32); __type(value, __u64); \
} name SEC(".maps")

COUNTER(totals);
COUNTER(hops);
COUNTER(board);

static __always_inline void add_one(void* map) {
    const __u32 key = 0;
    __u64* number = bpf_map_lookup_elem(map, &key);
    if (number) weir_count(number, 1);
}

SEC("xdp")
int count(struct xdp_md* context) {
    add_one(&totals);
    add_one(&hops);
    add_one(&board);
    return XDP_PASS;
}

WEIR_LICENSE;
)";

uint32_t index_of_map(const agent::Charter& charter, std::string_view name) {
    return std::ranges::find(charter.maps, name, &agent::MapTerms::name) - charter.maps.begin();
}

agent::MapImage image_of_number(uint64_t number) {
    agent::MapImage image(sizeof(uint32_t) + sizeof number);
    store(&image[sizeof(uint32_t)], number);
    return image;
}

host::VisitResult mock_result(const Simulation::Stay& stay) {
    using Reason = host::Recall::Reason;
    using Ending = agent::Findings::Ending;
    const agent::Bundle& bundle = stay.start.bundle;
    const agent::Charter& charter = bundle.charter.body;
    host::VisitResult result{.carried = bundle.state.maps, .spent = std::min(Simulation::cost, stay.start.allowance)};
    result.findings = {.ending = stay.recall == Reason::evicted     ? Ending::evicted
                                 : stay.recall == Reason::cancelled ? Ending::cancelled
                                 : result.spent < Simulation::cost  ? Ending::spent
                                                                    : Ending::stayed,
                       .packets = Simulation::packets,
                       .allowance = stay.start.allowance,
                       .results = {{index_of_map(charter, "totals"), image_of_number(Simulation::packets)}}};
    set_hops(charter, result.carried, hops_in(charter, result.carried) + 1);
    return result;
}

}  // namespace

uint64_t hops_in(const agent::Charter& charter, const agent::State& state) {
    const auto image = state.find(index_of_map(charter, "hops"));
    return image == state.end() || image->second.empty() ? 0 : load<uint64_t>(&image->second[sizeof(uint32_t)]);
}

void set_hops(const agent::Charter& charter, agent::State& state, uint64_t hops) {
    state[index_of_map(charter, "hops")] = image_of_number(hops);
}

Simulation::Simulation(const std::vector<std::string>& enrolled, unsigned seed) : Fleet(enrolled), random(seed) {
    for (const auto& [name, secret] : hosts) {
        Node& node = nodes_[name];
        node.settings.name = name;
        node.settings.owners[owner.public_key()] = {
            .name = "alice", .domain = "alice", .meets = true, .messages = true};
        node.settings.domains["alice"];
        node.store.emplace(":memory:", agent::Keys{secret});
        start(name);
    }
}

void Simulation::crash(const std::string& name) {
    nodes_.at(name).keeper.reset();
    nodes_.at(name).stays.clear();
}

void Simulation::stop(const std::string& name) {
    Node& node = nodes_.at(name);
    for (const Stay& stay : node.stays) apply(name, node.keeper->finish(stay.start.id, {.is_suspended = true}, now));
    crash(name);
}

void Simulation::start(const std::string& name) {
    crash(name);
    Node& node = nodes_.at(name);
    apply(name, node.keeper.emplace(node.settings, *node.store).start(roster, now));
}

void Simulation::change_roster(const std::function<void(agent::Roster&)>& change) {
    change(roster.body);
    roster = agent::issue(roster.body, owner);
    for (auto& [name, node] : nodes_)
        if (node.keeper) apply(name, node.keeper->use(roster, now));
}

agent::Bundle Simulation::packed(const std::string& manifest) const {
    const auto unless_stated = [&](std::string_view word, std::string_view text) {
        return manifest.find(word) == manifest.npos ? text : "";
    };
    return pack(
        fmt::format("{}{}\n[maps.hops]\nrole = \"carried\"\n{}", unless_stated("patience", "patience = \"8s\"\n"),
                    manifest, unless_stated("maps.board", "[maps.board]\nrole = \"local\"\n")),
        traveller_source);
}

agent::JourneyId Simulation::send(const agent::Bundle& packed, const agent::SecretKey* other_owner) {
    if (!other_owner) {
        const agent::Bundle launched = agent::launch(packed, owner, now);
        apply("", desk.send(launched, now));
        return launched.journey();
    }
    const agent::Bundle launched =
        agent::launch({agent::sign(packed.charter.body, *other_owner), packed.cargo}, *other_owner, now);
    post_bundle(launched.owner(), launched.charter->hosts[launched.to.host()].key, launched);
    return launched.journey();
}

void Simulation::apply(const std::string& name, host::Effects effects) {
    for (const host::Outgoing& letter : effects.letters) post(letter.from, letter.to, letter.content());
    for (const host::LogEvent& event : effects.events)
        if (event.what == "stuck" && !may_stick) fail_test(std::get<std::string>(event.details[0].second));
    if (name.empty()) return;
    Node& node = nodes_.at(name);
    for (host::VisitStart& start : effects.starts) {
        const agent::Duration stay = start.bundle.charter->stay.time / (start.checkpoint.empty() ? 1 : 2);
        const agent::Time saves = start.checkpoint.empty() ? now + stay / 2 : agent::Time::max();
        node.stays.push_back({std::move(start), saves, now + stay});
    }
    node.most_at_once = std::max(node.most_at_once, node.stays.size());
    for (const auto& [id, reason] : effects.stops)
        for (Stay& stay : node.stays)
            if (stay.start.id == id) std::tie(stay.recall, stay.ends) = std::pair(reason, now);
    for (const host::LogEvent& event : effects.events) node.events.emplace_back(event.what);
}

// Letters are not sealed or signed, since the core takes them once they have been opened.
void Simulation::post(const agent::PublicKey& from, const agent::PublicKey& to, host::Letter::Content content) {
    const auto happens = [&](double chance) { return random() % 1000 < chance * 1000; };
    host::SignedLetter letter{{to, std::move(content)}, from};
    if ((censor && !censor(letter)) || happens(weather.loss)) return;
    for (int copies = 1 + happens(weather.repetition); copies > 0; --copies)
        in_flight_.emplace(now + agent::Duration(1 + random() % weather.longest_delay.count()), letter);
}

void Simulation::post_bundle(const agent::PublicKey& from, const agent::PublicKey& to, const agent::Bundle& bundle) {
    post(from, to,
         host::Transfer{host::ticket_for(bundle.last_entry().digest(), bundle.to), now, bundle.journey(),
                        bundle.owner(), agent::Bundle::format.write(bundle)});
}

bool Simulation::deliver(const host::SignedLetter& letter) {
    if (letter->recipient == owner.public_key()) {
        if (!is_owner_away) apply("", desk.receive(letter, now));
        return !is_owner_away;
    }
    for (auto& [name, node] : nodes_) {
        if (!node.store->keys().find(letter->recipient)) continue;
        if (!node.keeper) return false;
        host::Effects effects = node.keeper->receive(letter, now);
        if (effects.wants_examination) {
            host::Examination examination = host::examine(std::get<host::Transfer>(letter->content).bundle);
            examination.memory = 1 << 20;
            effects = node.keeper->admit(letter, std::move(examination), now);
        }
        apply(name, std::move(effects));
        return true;
    }
    strays.push_back(letter);
    return true;
}

void Simulation::advance_stays(const std::string& name, Node& node) {
    for (auto stay = node.stays.begin(); stay != node.stays.end();) {
        if (stay->ends <= now) {
            host::VisitResult result = mock_result(*stay);
            if (node.on_visit) node.on_visit(stay->start, result);
            const host::HoldingId id = stay->start.id;
            stay = node.stays.erase(stay);
            apply(name, node.keeper->finish(id, result, now));
            continue;
        }
        if (stay->saves <= now) {
            stay->saves = agent::Time::max();
            apply(name, node.keeper->save(stay->start.id, bytes_of("half way"),
                                          std::min(cost, stay->start.allowance) / 2, now));
        }
        ++stay;
    }
}

agent::Time Simulation::next_event() {
    agent::Time next = in_flight_.empty() ? agent::Time::max() : in_flight_.begin()->first;
    if (!is_owner_away) next = std::min(next, host::next_due(desk_store).value_or(next));
    for (auto& [name, node] : nodes_) {
        if (node.keeper) next = std::min(next, host::next_due(*node.store).value_or(next));
        for (const Stay& stay : node.stays) next = std::min({next, stay.saves, stay.ends});
    }
    return std::max(next, now);
}

void Simulation::run_for(agent::Duration time) {
    constexpr size_t max_rounds = 200'000;
    const agent::Time end = now + time;
    for (host::SignedLetter& letter : std::exchange(undelivered_, {}))
        if (!deliver(letter)) undelivered_.push_back(std::move(letter));
    for (size_t rounds = 0; (now = std::min(next_event(), end)) < end; ++rounds) {
        expect(rounds < max_rounds, "the fleet to come to rest");
        while (!in_flight_.empty() && in_flight_.begin()->first <= now) {
            host::SignedLetter letter = std::move(in_flight_.extract(in_flight_.begin()).mapped());
            if (!deliver(letter)) undelivered_.push_back(std::move(letter));
        }
        if (!is_owner_away && host::next_due(desk_store).value_or(end) <= now) apply("", desk.tick(now));
        for (auto& [name, node] : nodes_) {
            advance_stays(name, node);
            if (node.keeper && host::next_due(*node.store).value_or(end) <= now) apply(name, node.keeper->tick(now));
        }
    }
}

std::string Simulation::story(const agent::JourneyId& journey) {
    const agent::Dossier all = dossier(journey);
    std::multiset<std::string> lines;
    for (const agent::Link& receipt : all.receipts)
        lines.insert(fmt::format("{} {}", agent::name_of(all.sent.charter, receipt.entry.signer),
                                 agent::word_for(receipt.entry->outcome)));
    return fmt::format("{}", fmt::join(lines, ", "));
}

std::string Simulation::rejections(const agent::JourneyId& journey) {
    const agent::Dossier all = dossier(journey);
    std::set<std::string> lines;
    for (const auto& statement : all.statements)
        if (statement->kind == agent::Statement::Kind::rejects)
            lines.insert(fmt::format("{}: {}", agent::name_of(all.sent.charter, statement.signer), statement->text));
    return fmt::format("{}", fmt::join(lines, "\n"));
}

uint64_t Simulation::unfinished() {
    uint64_t count = 0;
    for (auto& [name, node] : nodes_)
        count += node.store->number(
            "SELECT (SELECT count(*) FROM guards) + (SELECT count(*) FROM outbox) + count(*) FROM holdings"
            " WHERE state != 'gone'");
    return count + desk_store.number("SELECT count(*) FROM guards");
}

}  // namespace weir::test
