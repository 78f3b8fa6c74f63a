// The phrases that answers, logs and commands share. All are safe to print.
#pragma once

#include "user/agent/cargo.hpp"
#include "user/agent/findings.hpp"

namespace weir::agent {

/// Or "the owner".
std::string host_name(const Charter& charter, std::optional<HostIndex> host);
/// "home", a host's name, or for a leg that the charter lacks, "nowhere".
std::string destination_name(const Charter& charter, const Leg& leg);
/// Where an entry sends the agent, such as "a, b and c".
std::string destinations_text(const Charter& charter, const Entry& entry);
/// Such as "a, b and c". A long list ends "and 12 more".
std::string listed(const std::vector<std::string>& names);
/// A stranger's text, in quotes and cut to a line or two.
std::string quotation(std::string_view text);
/// Such as "flows.c:12", for an instruction that a host names.
std::string place_text(const Cargo& cargo, std::string_view program, uint32_t instruction);
std::string objection_text(const Cargo& cargo, const Objection& objection);

/// `words` are in the order of the enumeration.
std::string_view word_at(auto value, std::initializer_list<std::string_view> words) {
    return words.begin()[static_cast<size_t>(value)];
}
std::string_view word_for(Entry::Outcome outcome);
std::string_view word_for(Findings::Ending ending);
std::string_view word_for(Stage::Kind kind);

}  // namespace weir::agent
