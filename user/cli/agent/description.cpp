#include "user/cli/agent/description.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/agent/chain.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/packing/numbers.hpp"
#include "user/agent/quantities.hpp"
#include "user/agent/wording.hpp"
#include "user/policy/policy_file.hpp"
#include "vm/base/error.hpp"

namespace weir::cli {
namespace {

using Described = nlohmann::ordered_json;

std::string_view duty_word(agent::Duty::Kind kind) {
    return agent::word_at(kind, {"packets", "tail calls", "arrival", "sifting", "departure"});
}

std::string with_commas(const auto& items) { return fmt::to_string(fmt::join(items, ", ")); }

/// As a manifest would have it: 1_000_000.
std::string in_thousands(uint64_t number) {
    std::string digits = std::to_string(number);
    for (ptrdiff_t place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, "_");
    return digits;
}

std::vector<std::string> host_names(const agent::Charter& charter, const std::vector<agent::HostIndex>& hosts) {
    std::vector<std::string> names;
    for (const agent::HostIndex host : hosts) names.push_back(charter.hosts[host].name);
    return names;
}

/// Those that no stage names.
std::vector<std::string> detour_names(const agent::Charter& charter) {
    std::set<agent::HostIndex> staged;
    for (const agent::Stage& stage : charter.stages)
        for (const auto* hosts : {&stage.hosts, &stage.standbys}) staged.insert(hosts->begin(), hosts->end());
    std::vector<std::string> names;
    for (size_t host = 0; host < charter.hosts.size(); ++host)
        if (!staged.contains(host)) names.push_back(charter.hosts[host].name);
    return names;
}

std::string itinerary_text(const agent::Charter& charter) {
    std::string text;
    for (const agent::Stage& stage : charter.stages) {
        text += fmt::format("{} {}", agent::word_for(stage.kind), with_commas(host_names(charter, stage.hosts)));
        if (stage.tolerance_ppm != 0) text += fmt::format("; within {}%", stage.tolerance_ppm / 1e4);
        if (stage.slack != 0) text += fmt::format("; slack {}", stage.slack);
        if (!stage.standbys.empty()) text += "; standby " + with_commas(host_names(charter, stage.standbys));
        text += "\n";
    }
    const std::vector<std::string> detours = detour_names(charter);
    return detours.empty() ? text : text + "may visit " + with_commas(detours);
}

/// An array's elements are one line of it where they merge alike.
std::vector<std::pair<std::string, std::string_view>> merge_rules(const agent::MapTerms& map) {
    std::vector<std::pair<std::string, std::string_view>> rules;
    std::set<std::pair<std::string, std::string_view>> listed;
    for (const agent::Field& field : map.numbers) {
        std::string name;
        for (bool is_index = false; const char letter : field.name) {
            if (letter == ']') is_index = false;
            if (!is_index) name += letter;
            if (letter == '[') is_index = true;
        }
        const std::pair rule(printable(name.empty() ? "value" : name), agent::name_of(field.merge));
        if (listed.insert(rule).second) rules.push_back(rule);
    }
    return rules;
}

std::string maps_text(const agent::Charter& charter) {
    std::string text;
    for (const agent::MapTerms& map : charter.maps) {
        std::vector<std::string> rules;
        for (const auto& [field, rule] : merge_rules(map)) rules.push_back(fmt::format("{} {}", field, rule));
        text +=
            fmt::format("{}: {}{}{}{}{}\n", printable(map.name), agent::name_of(map.role), map.place.empty() ? "" : " ",
                        printable(map.place), rules.empty() ? "" : "; merges ", with_commas(rules));
    }
    return text;
}

std::string duty_text(const agent::Cargo& cargo, size_t index) {
    const agent::Duty& duty = cargo.duties[index];
    const Object& object = cargo.file.object;
    const std::string word(duty_word(duty.kind));
    if (duty.kind == agent::Duty::Kind::sifting) return word + " " + (*object.maps)[duty.map].name;
    return index == 0 ? fmt::format("{} at {}", word, object.programs[0].program.hook->name) : word;
}

std::string programs_text(const agent::Cargo& cargo) {
    std::string text;
    for (size_t index = 0; const Object::Entry& entry : cargo.file.object.programs)
        text += fmt::format("{}: {}; {} instructions\n", entry.program.name, duty_text(cargo, index++),
                            entry.program.slots.size());
    return text;
}

std::string stay_text(const agent::Charter& charter) {
    const auto& [time, packets] = charter.stay;
    return (packets ? fmt::format("{} packets, or at most ", in_thousands(*packets)) : "") +
           agent::duration_text(time) + (charter.traffic.empty() ? "" : ", on " + charter.traffic);
}

std::vector<std::string> next_names(const agent::Charter& charter, const agent::Entry& entry) {
    std::vector<std::string> names;
    for (const agent::Handover& handover : entry.next) names.push_back(agent::destination_name(charter, handover.to));
    return names;
}

}  // namespace

std::string under_heading(std::string_view heading, std::string_view text) {
    std::string lines;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        if (!line.empty()) lines += fmt::format("{:11}{}\n", std::exchange(heading, {}), printable(line));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return lines;
}

std::string charter_text(const agent::Signed<agent::Charter>& charter, const agent::Cargo* cargo) {
    const agent::Charter& terms = charter.body;
    const std::pair<std::string_view, std::string> parts[] = {
        {"agent", terms.name},
        {"owner", charter.signer.text()},
        {"programs", cargo ? programs_text(*cargo) : ""},
        {"maps", maps_text(terms)},
        {"itinerary", itinerary_text(terms)},
        {"stay", stay_text(terms)},
        {"currency", fmt::format("{} instructions, and at most {} at one host", in_thousands(terms.currency),
                                 in_thousands(terms.ceiling))},
        {"expires", agent::time_text(terms.expires) + (terms.expires < agent::now() ? ", which has passed" : "")},
        {"patience", agent::duration_text(terms.patience)},
        {"reports", terms.reports_from_each ? "from each host" : "at the end"},
        {"assertions", terms.assertions.empty() ? "" : std::to_string(terms.assertions.size())},
        {"permits", text_of(terms.permits)},
    };
    std::string text;
    for (const auto& [heading, part] : parts) text += under_heading(heading, part);
    return text;
}

Described charter_json(const agent::Signed<agent::Charter>& charter, const agent::Cargo* cargo) {
    const agent::Charter& terms = charter.body;
    Described programs = Described::array(), maps = programs, hosts = programs, stages = programs;
    for (size_t index = 0; cargo && index < cargo->duties.size(); ++index) {
        const Program& program = cargo->file.object.programs[index].program;
        programs.push_back({{"name", program.name},
                            {"duty", duty_word(cargo->duties[index].kind)},
                            {"hook", program.hook->name},
                            {"instructions", program.slots.size()}});
    }
    for (const agent::MapTerms& map : terms.maps) {
        Described& one =
            maps.emplace_back(Described{{"name", printable(map.name)}, {"role", agent::name_of(map.role)}});
        if (!map.place.empty()) one["place"] = printable(map.place);
        Described& merge = one["merge"] = Described::array();
        for (const auto& [field, rule] : merge_rules(map)) merge.push_back({{"field", field}, {"rule", rule}});
    }
    for (const auto& [name, key] : terms.hosts) hosts.push_back({{"name", name}, {"key", key.text()}});
    for (const agent::Stage& stage : terms.stages)
        stages.push_back({{"kind", agent::word_for(stage.kind)},
                          {"hosts", host_names(terms, stage.hosts)},
                          {"standby", host_names(terms, stage.standbys)},
                          {"tolerance_ppm", stage.tolerance_ppm},
                          {"slack", stage.slack}});
    return {{"name", terms.name},
            {"owner", charter.signer.text()},
            {"programs", programs},
            {"maps", maps},
            {"hosts", hosts},
            {"itinerary", stages},
            {"stay",
             {{"ms", terms.stay.time.count()},
              {"packets", terms.stay.packets ? Described(*terms.stay.packets) : Described()}}},
            {"traffic", terms.traffic},
            {"currency", terms.currency},
            {"ceiling", terms.ceiling},
            {"expires", agent::time_text(terms.expires)},
            {"expired", terms.expires < agent::now()},
            {"patience_ms", terms.patience.count()},
            {"report", terms.reports_from_each ? "each host" : "at the end"},
            {"assertions", terms.assertions.size()},
            {"permits", text_of(terms.permits)}};
}

std::string trail_text(const agent::Bundle& bundle) {
    const agent::Charter& charter = bundle.charter.body;
    std::string text;
    for (const auto& [entry, findings] : bundle.trail) {
        const bool is_of_another = entry->outcome == agent::Entry::Outcome::rerouted;
        text += fmt::format("{}  {}: {}{}{}{}; on to {}{}\n", agent::time_text(entry->left),
                            agent::name_of(bundle.charter, entry.signer), agent::word_for(entry->outcome),
                            is_of_another ? " round " + agent::destination_name(charter, entry->leg) : "",
                            entry->spent == 0 ? "" : ", spent " + in_thousands(entry->spent),
                            entry->gaps.empty() ? "" : ", with a gap", with_commas(next_names(charter, entry.body)),
                            entry.is_genuine() ? "" : "  (NOT AS SIGNED)");
    }
    return under_heading("journey", agent::hex(bundle.journey())) + under_heading("trail", text) +
           under_heading("bound for", agent::destination_name(charter, bundle.to));
}

Described trail_json(const agent::Bundle& bundle) {
    const agent::Charter& charter = bundle.charter.body;
    Described entries = Described::array();
    for (const auto& [entry, findings] : bundle.trail)
        entries.push_back({{"signer", agent::name_of(bundle.charter, entry.signer)},
                           {"key", entry.signer.text()},
                           {"genuine", entry.is_genuine()},
                           {"outcome", agent::word_for(entry->outcome)},
                           {"leg", agent::destination_name(charter, entry->leg)},
                           {"arrived", agent::time_text(entry->arrived)},
                           {"left", agent::time_text(entry->left)},
                           {"gaps", entry->gaps.size()},
                           {"spent", entry->spent},
                           {"next", next_names(charter, entry.body)}});
    return {{"id", agent::hex(bundle.journey())},
            {"trail", entries},
            {"bound_for", agent::destination_name(charter, bundle.to)}};
}

}  // namespace weir::cli
