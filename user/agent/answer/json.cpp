// An answer for programs. docs/answers.md lists the keys.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/agent/answer/contents.hpp"
#include "user/agent/wording.hpp"

namespace weir::agent {
namespace answering {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

// Maps can be large, so the whole is put together as text and never as a tree.

std::string list_of(const Texts& items) {
    return items.empty() ? "[]" : fmt::format("[\n{}\n]", fmt::join(items, ",\n"));
}

/// `object`, with more members whose values are JSON already.
std::string extended(const Json& object, const std::vector<std::pair<std::string, std::string>>& members) {
    std::string text = compact(object);
    text.pop_back();
    for (const auto& [name, value] : members)
        text += fmt::format("{}{}:{}", text.size() > 1 ? ",\n" : "", compact(name), value);
    return text + '}';
}

std::string maps_json(const Answer& answer, const State& state) {
    std::vector<std::pair<std::string, std::string>> maps;
    for (const MapContents& map : contents_of(answer, state))
        maps.emplace_back(map.spec->name, list_of(entries_of(map, answer.cargo.file.object.types.get())));
    return extended(Json::object(), maps);
}

std::string events_json(const Answer& answer, const std::map<uint32_t, std::vector<Blob>>& all) {
    std::vector<std::pair<std::string, std::string>> maps;
    for (const auto& [map, events] : all) {
        Texts lines;
        for (const Event& event : events_of(answer, map, events))
            lines.push_back(compact(to_json(event, answer.cargo.file.object.types.get())));
        maps.emplace_back(answer.charter.maps[map].name, list_of(lines));
    }
    return extended(Json::object(), maps);
}

Json findings_json(const Answer& answer, const Step& step) {
    const Findings& findings = *step.findings;
    Json json = {{"ending", word_for(findings.ending)}, {"packets", findings.packets},
                 {"skipped", findings.skipped},         {"allowance", findings.allowance},
                 {"withheld", findings.withheld},       {"left_behind", findings.left_behind},
                 {"lost_events", findings.lost_events}, {"objection", nullptr}};
    if (const auto& objection = findings.objection) {
        json["objection"] = {{"cause", objection->cause}, {"remedy", objection->remedy}, {"place", nullptr}};
        if (!objection->program.empty())
            json["objection"]["place"] = place_text(answer.cargo, objection->program, objection->instruction);
    }
    for (const char* list : {"met", "stops", "assertions"}) json[list] = Json::array();
    for (const PublicKey& owner : findings.met) json["met"].push_back(owner.text());
    for (const auto& [program, instruction, packets] : findings.stops)
        json["stops"].push_back({{"place", place_text(answer.cargo, program, instruction)}, {"packets", packets}});
    for (const Ruling& ruling : step.rulings)
        json["assertions"].push_back({{"kind", name_of(ruling.kind)},
                                      {"outcome", name_of(ruling.outcome)},
                                      {"place", ruling.place},
                                      {"text", ruling.text},
                                      {"detail", ruling.detail}});
    return json;
}

std::string step_json(const Answer& answer, const Step& step) {
    const Charter& charter = answer.charter;
    const Entry& entry = step.entry;
    const bool is_launch = entry.outcome == Entry::Outcome::launched;
    Json json = {{"id", hex(step.digest)},
                 {"signer", step.signer ? Json(host_name(charter, step.signer)) : Json()},
                 {"stage", is_launch ? 0 : entry.leg.stage + 1},
                 {"host", is_launch ? Json() : Json(destination_name(charter, entry.leg))},
                 {"outcome", word_for(entry.outcome)},
                 {"footing", word_for(step.footing)},
                 {"use", step.use == Step::Use::none ? Json() : Json(word_for(step.use))},
                 {"arrived", milliseconds_of(entry.arrived)},
                 {"left", milliseconds_of(entry.left)},
                 {"spent", entry.spent}};
    for (const char* list : {"parents", "gaps", "next"}) json[list] = Json::array();
    for (const Digest& parent : entry.parents) json["parents"].push_back(hex(parent));
    for (const auto& [from, to] : entry.gaps)
        json["gaps"].push_back({{"from", milliseconds_of(from)}, {"to", milliseconds_of(to)}});
    for (const auto& [to, attempt, currency] : entry.next)
        json["next"].push_back({{"host", to.is_home() ? Json() : Json(destination_name(charter, to))},
                                {"attempt", attempt},
                                {"currency", currency}});
    if (!step.findings) return extended(json, {{"result", "null"}});
    return extended(
        json,
        {{"result", extended(findings_json(answer, step), {{"maps", maps_json(answer, step.findings->results)},
                                                           {"events", events_json(answer, step.findings->events)}})}});
}

Json host_json(const Destination& destination, const Answer::Host& host) {
    Json json = {{"name", destination.name},
                 {"key", destination.key.text()},
                 {"verdict", name_of(host.standing)},
                 {"spent", host.spent},
                 {"evidence", Json::array()}};
    for (const auto& [standing, text] : host.evidence)
        json["evidence"].push_back({{"verdict", name_of(standing)}, {"text", text}});
    return json;
}

}  // namespace
}  // namespace answering

std::string as_json(const Answer& answer) {
    using namespace answering;
    const Json outline = {{"agent", answer.charter.name},
                          {"journey", hex(answer.journey)},
                          {"complete", answer.is_complete},
                          {"intact", answer.is_intact},
                          {"settled", answer.is_settled},
                          {"opened", answer.is_opened},
                          {"planned", answer.visits_planned},
                          {"counted", answer.visits_counted},
                          {"packets", answer.merged.packets},
                          {"currency", answer.charter.currency},
                          {"spent", answer.spent},
                          {"shortfalls", answer.shortfalls},
                          {"flaws", answer.flaws},
                          {"notes", answer.caveats}};
    Texts carried, hosts, steps;
    for (const auto& [from, maps] : answer.carried)
        carried.push_back(extended({{"from", from}}, {{"maps", maps_json(answer, maps)}}));
    for (size_t host = 0; host < answer.hosts.size(); ++host)
        hosts.push_back(compact(host_json(answer.charter.hosts[host], answer.hosts[host])));
    for (const Step& step : answer.steps) steps.push_back(step_json(answer, step));
    return extended(outline, {{"maps", maps_json(answer, answer.merged.maps)},
                              {"events", events_json(answer, answer.merged.events)},
                              {"carried", list_of(carried)},
                              {"hosts", list_of(hosts)},
                              {"entries", list_of(steps)}}) +
           '\n';
}

}  // namespace weir::agent
