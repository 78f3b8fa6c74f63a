#include "tests/user/agent/story.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/test.hpp"

namespace weir::test::answers {

uint64_t total_in(const ScriptedFleet& fleet, const Answer& answer) {
    return ScriptedFleet::count_in(agent::State(answer.merged.maps)[fleet.map("total")]);
}

void check(const Story& story) {
    ScriptedFleet fleet(story.manifest);
    if (story.arrange) story.arrange(fleet);
    const Answer answer = fleet.answer();
    const std::string text = as_text(answer);
    for (size_t host = 0; host < answer.hosts.size(); ++host) {
        const std::string& name = answer.charter.hosts[host].name;
        const Standing expected = story.verdicts.contains(name) ? story.verdicts.at(name) : Standing::unremarkable;
        expect_equal(name_of(answer.hosts[host].standing), name_of(expected), text + "the verdict on " + name);
    }
    expect_equal(answer.is_complete, story.is_complete, text + "whether it is complete");
    expect_equal(total_in(fleet, answer), story.total, text + "the total");
    for (const std::string& part : story.says) expect_contains(text, part);
    expect_equal(nlohmann::json::parse(as_json(answer))["complete"].get<bool>(), story.is_complete);
}

Arrangement lying(const char* host, const std::function<void(ScriptedFleet&, Draft&)>& lie) {
    return [=](ScriptedFleet& fleet) { fleet[host].lie = [&fleet, lie](Draft& draft) { lie(fleet, draft); }; };
}

Arrangement meddling(const char* host, const std::function<void(Bundle&)>& meddle) {
    return [=](ScriptedFleet& fleet) { fleet[host].meddle = meddle; };
}

void inflate(ScriptedFleet& fleet, Draft& draft) {
    draft.findings.results[fleet.map("total")] = ScriptedFleet::counter(999);
}

void say(ScriptedFleet& fleet, const std::string& host, agent::Statement::Kind kind, agent::Time up_since) {
    agent::Dossier& dossier = fleet.dossier();
    dossier.statements.push_back(
        sign(agent::Statement{dossier.sent.journey(), kind, fleet.time, up_since, {}, {}, dossier.sent.owner()},
             fleet.key_of(host)));
}

}  // namespace weir::test::answers
