// Random itineraries, with random crashes and one random liar.
#include <algorithm>
#include <numeric>

#include "tests/support/test.hpp"
#include "tests/user/agent/scripted_fleet.hpp"
#include "tools/traffic/random.hpp"

namespace weir::test::journeys {
namespace {

using agent::Answer;
using agent::Bundle;
using agent::Stage;
using agent::Standing;
using traffic::Random;

template <class Item>
void shuffle(std::vector<Item>& items, Random& random) {
    for (uint32_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[random.below(left)]);
}

std::vector<Stage> random_stages(Random& random) {
    std::vector<Stage> stages(random.between(1, 4));
    for (Stage& stage : stages) {
        std::vector<agent::HostIndex> hosts(8);
        std::iota(hosts.begin(), hosts.end(), 0);
        shuffle(hosts, random);
        stage.kind = static_cast<Stage::Kind>(random.below(3));
        if (stage.kind == Stage::Kind::clone && &stage != &stages.back()) stage.kind = Stage::Kind::visit;
        const size_t count = stage.kind == Stage::Kind::visit ? 1 : random.percent(80) ? 3 : 5;
        stage.hosts.assign(hosts.begin(), hosts.begin() + count);
        stage.standbys.assign(hosts.end() - random.below(3), hosts.end());
    }
    return stages;
}

enum class Vice : uint8_t {
    none,
    entry,
    order,
    dropping,
    result,
    state,
    cargo,
    twice,
    sealing,
    minting,
    counting,
    vote,
    slander,
    last = slander
};

/// `has_acted` is set if the vice gets its chance.
void corrupt(ScriptedFleet& fleet, ScriptedFleet::Host& host, Vice vice, Random& random, bool& has_acted) {
    const auto meddle = [&](const std::function<bool(Bundle&, agent::Link&)>& change) {
        host.meddle = [&, change](Bundle& bundle) {
            has_acted |= change(bundle, bundle.trail[random.below(bundle.trail.size() - 1)]);
        };
    };
    switch (vice) {
    case Vice::none: return;
    case Vice::entry: return meddle([](Bundle&, agent::Link& link) { return ++link.entry.body.spent; });
    case Vice::order:
        return meddle([](Bundle& bundle, agent::Link& link) {
            std::swap(bundle.trail[0], link);
            return &link != bundle.trail.data();
        });
    case Vice::dropping:
        return meddle([](Bundle& bundle, agent::Link& link) {
            bundle.trail.erase(bundle.trail.begin() + (&link - bundle.trail.data()));
            return true;
        });
    case Vice::result:
        return meddle([](Bundle&, agent::Link& link) { return !std::exchange(link.findings, {}).empty(); });
    case Vice::state: return meddle([](Bundle& bundle, agent::Link&) { return ++bundle.state.salt[0], true; });
    case Vice::cargo: return meddle([](Bundle& bundle, agent::Link&) { return ++bundle.cargo[0], true; });
    case Vice::twice:
        host.signs_twice = true;
        host.lie = [&](ScriptedFleet::Draft&) { has_acted = true; };
        return;
    case Vice::sealing: host.misseal = [&](agent::Blob& sealed) { ++sealed[0], has_acted = true; }; return;
    case Vice::minting:
        host.lie = [&](ScriptedFleet::Draft& draft) {
            draft.entry.next[0].currency += 1 + draft.entry.spent, has_acted = true;
        };
        return;
    case Vice::counting:
        host.miscount = [&](agent::State& state) {
            state[fleet.map("hops")] = ScriptedFleet::counter(99), has_acted = true;
        };
        return;
    case Vice::vote:
        host.lie = [&](ScriptedFleet::Draft& draft) {
            if (!is_replica(fleet.charter(), draft.entry.leg)) return;
            draft.findings.results[fleet.map("total")] = draft.carried[fleet.map("hops")] =
                ScriptedFleet::counter(1 << 30);
        };
        return;
    case Vice::slander: host.calls_next_dead = true;
    }
}

uint64_t seats_in(const Stage& stage) { return stage.kind == Stage::Kind::clone ? stage.hosts.size() : 1; }

/// What must hold however much of the dossier has come.
void check_any_answer(const ScriptedFleet& fleet, const Answer& answer, const std::string& liar) {
    const auto require = [&](bool holds, std::string_view what) {
        if (!holds)
            fail_test(
                fmt::format("expected {}, with the liar {}, in\n{}", what, liar, as_text(answer, {.max_rows = 99})));
    };
    for (size_t host = 0; host < answer.hosts.size(); ++host)
        require(answer.hosts[host].standing < Standing::suspect || answer.charter.hosts[host].name == liar,
                "no honest host to be accused");
    uint64_t total = ScriptedFleet::count_in(agent::State(answer.merged.maps)[fleet.map("total")]);
    for (const Stage& stage : answer.charter.stages) {
        require(total % 16 <= seats_in(stage), "no visit to be counted twice");
        require(!answer.is_complete || total % 16 == seats_in(stage), "a complete answer to be the truth");
        total /= 16;
    }
    require(total == 0, "no lie to be counted");
}

void run_journey(ScriptedFleet fleet, Random& random, std::map<std::string, int>& seen) {
    fleet.amend([&](agent::Charter& charter) {
        charter.stages = random_stages(random);
        charter.reports_from_each = random.percent(30);
    });
    const uint32_t trouble = random.below(12);
    for (const agent::Destination& host : fleet.charter().hosts) {
        fleet[host.name].is_dead = random.percent(trouble);
        fleet[host.name].is_slow = random.percent(2 * trouble);
        fleet[host.name].refuses = random.percent(trouble / 2);
    }
    const auto vice = static_cast<Vice>(random.percent(15) ? 0 : random.between(1, static_cast<uint32_t>(Vice::last)));
    const agent::HostIndex index = random.pick(random.pick(fleet.charter().stages).hosts);
    const std::string liar = vice == Vice::none ? "" : fleet.charter().hosts[index].name;
    bool has_acted = false;
    corrupt(fleet, fleet[liar], vice, random, has_acted);

    agent::Dossier& dossier = fleet.dossier();
    shuffle(dossier.receipts, random);
    shuffle(dossier.homecomings, random);
    const Answer answer = fleet.answer();
    check_any_answer(fleet, answer, liar);
    const std::string text = as_text(answer, {.max_rows = 99});
    expect_equal(answer.hosts[index].standing == Standing::tampering, has_acted, text + "whether the liar is caught");
    expect_equal(progress_of(dossier, fleet.time).is_settled, answer.is_settled, text + "the quick view of progress");
    if (vice == Vice::none) expect(answer.is_settled && answer.is_intact, text + "an honest journey to settle");
    if (trouble == 0 && (vice == Vice::none || vice == Vice::vote))
        expect(answer.is_complete, text + "a complete answer");
    ++seen[has_acted ? "caught" : answer.is_complete ? "complete" : "incomplete"];

    dossier.receipts.resize(random.between(0, dossier.receipts.size()));
    dossier.homecomings.resize(random.between(0, dossier.homecomings.size()));
    check_any_answer(fleet, fleet.answer(), liar);
}

void random_journeys() {
    const ScriptedFleet fleet(R"(itinerary = ["a", "b", "c", "d", "e", "f", "g", "h"])");
    Random random(1);
    std::map<std::string, int> seen;
    for (int round = 0; round < 100; ++round) run_journey(fleet, random, seen);
    for (const char* kind : {"caught", "complete", "incomplete"}) expect(seen[kind] >= 3, fmt::format("some {}", kind));
}

const Suite suite("answer: random journeys", [] {
    return Cases{{"no honest host is accused, each alteration is found, and sums are true", random_journeys}};
});

}  // namespace
}  // namespace weir::test::journeys
