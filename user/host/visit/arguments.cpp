#include "user/host/visit/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir::host::visiting {

static_assert(std::has_unique_object_representations_v<Arguments>, "padding would show a program the host's memory");

uint64_t number_of_host(std::string_view name) {
    uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
    for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
    return hash;
}

std::variant<agent::Choice, std::string> choice_in(uint32_t verdict, const Arguments& arguments,
                                                   const agent::Charter& charter, const agent::Leg& leg) {
    using Kind = agent::Choice::Kind;
    if (verdict == Arguments::go_home) return agent::Choice{Kind::go_home};
    if (verdict < Arguments::go_to) return agent::Choice{};
    if (verdict > Arguments::go_to) return fmt::format("it returned {}, which is no choice", verdict);
    if (arguments.chosen == 0 || arguments.chosen > arguments.next.size())
        return fmt::format("it chose {} hosts, and may choose from 1 to {}", arguments.chosen, arguments.next.size());

    agent::Choice choice{Kind::go_to};
    for (const uint64_t number : std::span(arguments.next).first(arguments.chosen)) {
        const auto host = std::ranges::find(charter.hosts, number,
                                            [](const agent::Destination& one) { return number_of_host(one.name); });
        if (host == charter.hosts.end()) return "it chose a host that is in neither the itinerary nor may_visit";
        const auto index = static_cast<agent::HostIndex>(host - charter.hosts.begin());
        if (std::ranges::count(choice.hosts, index) == 0) choice.hosts.push_back(index);
    }
    return agent::legs_after(charter, leg, choice) == agent::legs_after(charter, leg)
               ? std::variant<agent::Choice, std::string>(fmt::format(
                     "a replica can make no detour, and no agent more than {} in a row", agent::max_detours))
               : choice;
}

}  // namespace weir::host::visiting
