#include "user/agent/wording.hpp"

#include <fmt/format.h>

#include "user/agent/route.hpp"
#include "user/run/source_place.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {

std::string host_name(const Charter& charter, std::optional<HostIndex> host) {
    return host ? charter.hosts[*host].name : "the owner";
}

std::string destination_name(const Charter& charter, const Leg& leg) {
    return leg.is_home() ? "home" : is_leg(charter, leg) ? host_name(charter, leg.host()) : "nowhere";
}

std::string destinations_text(const Charter& charter, const Entry& entry) {
    std::vector<std::string> names;
    for (const Handover& handover : entry.next) names.push_back(destination_name(charter, handover.to));
    return names.empty() ? "nowhere" : listed(names);
}

std::string listed(const std::vector<std::string>& names) {
    constexpr size_t most = 8;
    if (names.size() < 2) return names.empty() ? "" : names.front();
    const size_t before = std::min(names.size(), most) - 1;
    const std::string rest = names.size() > most ? fmt::format("{} more", names.size() - before) : names.back();
    return fmt::format("{} and {}", fmt::join(std::span(names).first(before), ", "), rest);
}

std::string quotation(std::string_view text) {
    constexpr size_t most = 240;
    return fmt::format("\"{}{}\"", printable(text.substr(0, most)), text.size() > most ? "..." : "");
}

std::string place_text(const Cargo& cargo, std::string_view program, uint32_t instruction) {
    for (const Object::Entry& entry : cargo.file.object.programs) {
        if (entry.program.name != program) continue;
        const SourcePlace place = source_place(cargo.file, entry.program, instruction);
        if (place.line != 0) return fmt::format("{} ({})", place.label(), place.code());
        return fmt::format("instruction {} of {}", instruction, printable(program));
    }
    return "a program that the agent does not have";
}

std::string objection_text(const Cargo& cargo, const Objection& objection) {
    std::string text = quotation(objection.cause + (objection.remedy.empty() ? "" : "; " + objection.remedy));
    if (!objection.program.empty()) text += " at " + place_text(cargo, objection.program, objection.instruction);
    return text;
}

std::string_view word_for(Entry::Outcome outcome) {
    return word_at(outcome, {"launched", "visited", "refused", "rerouted", "repeated", "undecided", "recalled"});
}

std::string_view word_for(Findings::Ending ending) {
    return word_at(ending, {"stayed", "spent", "moved on", "evicted", "cancelled", "failed"});
}

std::string_view word_for(Stage::Kind kind) { return word_at(kind, {"visit", "clone", "vote"}); }

}  // namespace weir::agent
