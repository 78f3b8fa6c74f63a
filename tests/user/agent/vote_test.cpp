#include "user/agent/vote.hpp"

#include <algorithm>

#include "tests/support/test.hpp"
#include "tools/traffic/random.hpp"
#include "user/agent/answer/merge.hpp"

namespace weir::test::votes {
namespace {

using agent::Blob;
using agent::Field;
using agent::State;

/// An entry is a byte each of key, count and tag. The tag is no number.
const agent::Charter charter{.maps = {{.key_size = 1, .value_size = 2, .numbers = {{.size = 1}}}}};

agent::Stage stage_of(size_t hosts, uint32_t percent, uint64_t slack) {
    return {.hosts = std::vector<agent::HostIndex>(hosts), .tolerance_ppm = percent * 10'000, .slack = slack};
}

std::optional<Blob> outcome_of(const agent::Stage& stage, const std::vector<Blob>& images) {
    std::vector<State> states;
    std::vector<const State*> ballots;
    for (const Blob& image : images) states.push_back({{0, image}});
    for (const State& state : states) ballots.push_back(&state);
    const auto agreed = count_votes(charter, stage, ballots);
    return agreed ? std::optional(agreed->at(0)) : std::nullopt;
}

struct Poll {
    const char* name;
    uint32_t percent;
    uint64_t slack;
    std::vector<Blob> ballots;
    std::optional<Blob> outcome;
};

const Poll polls[] = {
    {"two of three are enough", 0, 0, {{1, 5, 0}, {1, 5, 0}}, {{1, 5, 0}}},
    {"one is not", 0, 0, {{1, 5, 0}}, {}},
    {"exact means exact", 0, 0, {{1, 5, 0}, {1, 6, 0}, {1, 7, 0}}, {}},
    {"a liar is outvoted", 0, 0, {{1, 9, 0}, {1, 5, 0}, {1, 5, 0}}, {{1, 5, 0}}},
    {"the median is taken", 2, 0, {{1, 102, 0}, {1, 100, 0}, {1, 101, 0}}, {{1, 101, 0}}},
    {"a liar within the tolerance cannot pull it out of range",
     1,
     0,
     {{1, 99, 0}, {1, 100, 0}, {1, 101, 0}},
     {{1, 100, 0}}},
    {"beyond the tolerance", 1, 0, {{1, 100, 0}, {1, 102, 0}}, {}},
    {"other bytes must be the same", 50, 9, {{1, 5, 0}, {1, 5, 1}}, {}},
    {"without slack the keys must be the same", 50, 0, {{1, 5, 0}, {1, 5, 0, 2, 0, 0}}, {}},
    {"slack forgives a stray key, and drops it", 0, 2, {{1, 5, 0}, {1, 5, 0, 2, 2, 0}}, {{1, 5, 0}}},
    {"but not a large one", 0, 2, {{1, 5, 0}, {1, 5, 0, 2, 3, 0}}, {}},
    {"a key that a quorum have stays", 0, 2, {{}, {2, 1, 7}, {2, 2, 7}}, {{2, 1, 7}}},
    {"a malformed ballot is no vote", 0, 0, {{1, 5}, {1, 5}, {1, 5, 0}}, {}},
};

void liars_neither_block_nor_move_it() {
    traffic::Random random(1);
    for (int round = 0; round < 1000; ++round) {
        const size_t liars = random.between(1, 3);
        const agent::Stage stage = stage_of(2 * liars + 1, 0, 4);
        std::vector<Blob> ballots;
        std::vector<uint8_t> honest;
        for (size_t host = 0; host <= liars; ++host)
            ballots.push_back({1, honest.emplace_back(random.between(50, 54)), 0});
        for (size_t liar = random.between(0, liars); liar > 0; --liar) {
            ballots.push_back({1, static_cast<uint8_t>(random.between(44, 60)), random.percent(10)});
            if (random.percent(30)) ballots.back().insert(ballots.back().end(), {2, 1, 0});
        }
        const auto outcome = outcome_of(stage, ballots);
        expect(outcome && outcome->size() == 3 && outcome->back() == 0, "the honest keys and tags");
        expect((*outcome)[1] >= std::ranges::min(honest) && (*outcome)[1] <= std::ranges::max(honest),
               "an honest count");
        std::ranges::reverse(ballots);
        expect(outcome_of(stage, ballots) == outcome, "the order not to matter");
    }
}

void each_rule_merges() {
    using enum Field::Merge;
    agent::MapTerms terms{.key_size = 1, .value_size = 8};
    for (uint32_t offset = 0; const Field::Merge rule : {sum, min, max, first, latest, bits, sum})
        terms.numbers.push_back({.offset = offset++, .size = 1, .merge = rule});
    terms.numbers.back().is_signed = true;
    const Blob one{1, 200, 5, 5, 5, 5, 5, 0x90, 'a'};
    const Blob other{0, 1, 1, 1, 1, 1, 1, 1, 'z', 1, 100, 3, 3, 3, 3, 3, 0x90, 'b'};
    expect(merge_images(terms, {&one, &other}) == Blob{0, 1, 1, 1, 1, 1, 1, 1, 'z', 1, 255, 3, 5, 5, 3, 7, 0x80, 'a'},
           "each field by its rule, and sums that saturate");
    const Blob front{9, 1}, back{5};
    expect(agent::merge_images({.value_size = 1}, {&front, &back}) == Blob{9, 1, 5}, "queues to be joined");
}

const Suite suite("votes and merges", [] {
    Cases cases = rows(polls, [](const Poll& poll) {
        expect(outcome_of(stage_of(3, poll.percent, poll.slack), poll.ballots) == poll.outcome, "its outcome");
    });
    cases.push_back({"liars neither block a vote nor move it", liars_neither_block_nor_move_it});
    cases.push_back({"each rule merges", each_rule_merges});
    return cases;
});

}  // namespace
}  // namespace weir::test::votes
