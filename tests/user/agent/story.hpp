// A journey through simulated hosts, and the answer that it must give.
#pragma once

#include "tests/user/agent/scripted_fleet.hpp"

namespace weir::test::answers {

using agent::Answer;
using agent::Bundle;
using agent::Standing;
using Draft = ScriptedFleet::Draft;
using Arrangement = std::function<void(ScriptedFleet&)>;
using Verdicts = std::map<std::string, Standing>;

constexpr const char* line = R"(itinerary = ["a", "b", "c"])";
constexpr const char* there_and_back = R"(itinerary = ["a", "b", "a"])";
constexpr const char* covered = R"(itinerary = ["a", { visit = "b", standby = ["d"] }, "c"])";
constexpr const char* voted = R"(itinerary = [{ vote = ["a", "b", "c"], standby = ["e"] }, "d"])";
constexpr const char* cloned = R"(itinerary = ["a", { clone = ["b", "c", "d"] }])";

struct Story {
    const char* name;
    std::string manifest;
    Arrangement arrange;
    bool is_complete;
    uint64_t total;
    Verdicts verdicts;  ///< Of the hosts that are not unremarkable.
    std::vector<std::string> says;
};

uint64_t total_in(const ScriptedFleet& fleet, const Answer& answer);
void check(const Story& story);
Arrangement lying(const char* host, const std::function<void(ScriptedFleet&, Draft&)>& lie);
Arrangement meddling(const char* host, const std::function<void(Bundle&)>& meddle);
void inflate(ScriptedFleet& fleet, Draft& draft);
void say(ScriptedFleet& fleet, const std::string& host, agent::Statement::Kind kind, agent::Time up_since);

}  // namespace weir::test::answers
