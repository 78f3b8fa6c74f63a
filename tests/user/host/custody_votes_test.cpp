#include "tests/user/host/journey_checks.hpp"
#include "user/agent/chain.hpp"

namespace weir::test::custody {
namespace {

using namespace std::chrono_literals;

const std::string three_vote = R"(itinerary = [{ vote = ["a", "b", "c"], standby = ["d"] }, "e"])";

void lie_at(Simulation& fleet, const std::string& name, uint64_t hops) {
    fleet[name].on_visit = [hops](const host::VisitStart& start, host::VisitResult& result) {
        set_hops(start.bundle.charter.body, result.carried, hops);
    };
}

void outvotes_a_liar() {
    for (const std::string liar : {"a", "b", "c"}) {
        Simulation fleet({"a", "b", "c", "d", "e"});
        lie_at(fleet, liar, 1000);
        const auto journey = fleet.send(three_vote);
        fleet.run_for(5s);
        expect_whole(fleet, journey, 2);
        const agent::Answer answer = fleet.answer(journey);
        expect_equal(hops_in(answer.charter, answer.carried.at(0).maps), 2U);
        expect_equal(name_of(standing_of(answer, liar)), "outvoted");
    }
}

void votes_with_a_standby() {
    Simulation fleet({"a", "b", "c", "d", "e"});
    lie_at(fleet, "a", 1000);
    fleet.crash("b");
    const auto journey = fleet.send(three_vote);
    fleet.run_for(15s);
    expect_equal(fleet.story(journey), "a visited, c visited, d visited, e visited, the owner rerouted");
    expect_whole(fleet, journey, 2);
}

void goes_home_undecided() {
    Simulation fleet({"a", "b", "c", "d", "e"});
    lie_at(fleet, "a", 1000);
    lie_at(fleet, "b", 2000);
    const auto journey = fleet.send(three_vote);
    fleet.run_for(3s);
    expect_equal(fleet.story(journey), "a visited, b visited, c visited, e undecided, e undecided, e undecided");
    expect_equal(fleet.unfinished(), 0U);
}

void counts_one_vote_a_host() {
    Simulation fleet({"a", "b", "c", "d", "e"});
    for (const char* name : {"b", "c", "d"}) fleet.crash(name);
    std::vector<agent::Bundle> held;
    hold_back(fleet, "a", held);
    const auto journey = fleet.send(three_vote);
    fleet.run_for(2s);
    fleet.censor = nullptr;
    fleet.post_bundle(fleet.key("a"), fleet.key("e"),
                      resigned(held.at(0), fleet.key_of("a"), [](agent::Entry& entry) { entry.left += 1ms; }));
    fleet.run_for(1min);
    expect_contains(fleet.story(journey), "a visited, e repeated, e undecided, the owner");
}

void counts_no_vote_from_another_journey() {
    Simulation fleet({"a", "b", "c", "d", "e"});
    std::vector<agent::Bundle> held;
    hold_back(fleet, "b", held);
    const agent::Bundle packed = fleet.packed(three_vote);
    fleet.send(packed);
    fleet.run_for(3s);
    for (const char* name : {"b", "c", "d"}) fleet.crash(name);
    fleet.censor = nullptr;
    const auto journey = fleet.send(packed);
    agent::Bundle moved = held.at(0);
    moved.nonce = fleet.dossier(journey).sent.nonce;
    fleet.post_bundle(fleet.key("b"), fleet.key("e"), moved);
    fleet.post_bundle(fleet.key("b"), fleet.key("e"), held.at(0));
    fleet.run_for(1min);
    expect_contains(fleet.story(journey), "a visited, e undecided, the owner");
    expect_contains(fleet.rejections(journey), "from another journey");
}

void counts_no_vote_from_another_stage() {
    Simulation fleet({"a", "b", "c", "e"});
    std::vector<agent::Bundle> held;
    hold_back(fleet, "b", held);
    const auto journey =
        fleet.send(R"(itinerary = [{ vote = ["a", "b", "c"] }, "e", { vote = ["a", "b", "c"] }, "e"])");
    fleet.run_for(1500ms);
    fleet.crash("b");
    fleet.crash("c");
    fleet.censor = nullptr;
    fleet.run_for(2s);
    agent::Bundle moved = held.at(0);
    moved.to.stage = 3;
    fleet.post_bundle(fleet.key("b"), fleet.key("e"), moved);
    fleet.run_for(10ms);
    expect_contains(fleet.rejections(journey), "misaddressed");
    fleet.post_bundle(fleet.key("b"), fleet.key("e"),
                      resigned(moved, fleet.key_of("b"), [](agent::Entry& entry) { entry.next[0].to.stage = 3; }));
    fleet.run_for(1min);
    expect_contains(fleet.story(journey), "e undecided, e visited");
    expect_equal(fleet["e"].store->number("SELECT count(*) FROM holdings WHERE is_visit"), 1U);
    expect_contains(fleet.rejections(journey), "against its itinerary");
}

const Suite votes("custody: votes", []() -> Cases {
    return {{"a liar among replicas", outvotes_a_liar},
            {"a vote with a standby", votes_with_a_standby},
            {"no two replicas agree", goes_home_undecided},
            {"a host votes twice", counts_one_vote_a_host},
            {"a vote from another journey", counts_no_vote_from_another_journey},
            {"a vote from another stage", counts_no_vote_from_another_stage}};
});

}  // namespace
}  // namespace weir::test::custody
