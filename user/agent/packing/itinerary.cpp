#include "user/agent/packing/itinerary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "user/agent/limits.hpp"
#include "user/agent/quantities.hpp"

namespace weir::agent {
namespace {

constexpr std::string_view label_prefix = "label:";

std::string remedy_among(std::string_view typed, const std::set<std::string_view>& known) {
    constexpr size_t most_to_list = 8;
    const std::string remedy = suggestion(typed, {known.begin(), known.end()});
    const bool is_useful = !known.empty() && (known.size() <= most_to_list || remedy.ends_with('?'));
    return is_useful ? remedy : "see weir-agent roster show";
}

[[noreturn]] void fail_to_find(const Setting& item, const Roster& roster) {
    std::set<std::string_view> names, labels;
    for (const auto& [name, host] : roster.hosts) {
        names.insert(name);
        labels.insert(host.labels.begin(), host.labels.end());
    }
    const std::string text = item.text();
    if (text.starts_with(label_prefix)) {
        const std::string label = text.substr(label_prefix.size());
        item.fail(fmt::format("no host in the roster has the label \"{}\"", label), remedy_among(label, labels));
    }
    item.fail(fmt::format("the roster has no host \"{}\"", text),
              labels.contains(text) ? fmt::format("write \"label:{}\" for the hosts with that label", text)
                                    : remedy_among(text, names));
}

/// In the order of their names.
std::vector<Destination> destinations_of(const Setting& item, const Roster& roster) {
    const std::string text = item.text();
    std::vector<Destination> found;
    if (text.starts_with(label_prefix)) {
        const std::string label = text.substr(label_prefix.size());
        for (const auto& [name, host] : roster.hosts)
            if (host.labels.contains(label)) found.push_back({name, host.key});
    } else if (const auto host = roster.hosts.find(text); host != roster.hosts.end()) {
        found.push_back({text, host->second.key});
    }
    if (found.empty()) fail_to_find(item, roster);
    return found;
}

uint32_t tolerance_from(const Setting& setting) {
    constexpr std::string_view remedy = "write it like \"1%\", from 0% to 100%, or state a difference as slack = 5";
    if (!setting.is_text()) setting.fail("tolerance takes a percentage, in quotes", remedy);
    const std::string text = setting.text();
    double percent = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), percent, std::chars_format::fixed);
    const std::string_view unit(end, text.data() + text.size());
    if (error != std::errc() || (unit != "%" && unit != " %") || !(percent >= 0 && percent <= 100))
        setting.fail(fmt::format("\"{}\" is not a tolerance", text), remedy);
    return std::lround(percent * 10'000);
}

class ItineraryReader {
public:
    ItineraryReader(const Roster& roster, Charter& charter) : roster_(roster), charter_(charter) {}

    void read(const Setting& item) {
        if (item.is_table()) return read_table(item);
        if (!item.is_text())
            item.fail("a stage is a host's name in quotes, or a table",
                      "for several hosts at once, write { clone = [...] } or { vote = [...] }");
        add_visits(item, {}, item);
    }

private:
    void read_table(const Setting& table) {
        table.allow_only({"visit", "clone", "vote", "standby", "tolerance", "slack"});
        const auto visit = table.find("visit"), clone = table.find("clone"), vote = table.find("vote");
        if (visit.has_value() + clone.has_value() + vote.has_value() != 1)
            table.fail("a stage takes one of visit, clone and vote", "write it like { vote = [\"a\", \"b\", \"c\"] }");
        for (const std::string_view key : {"tolerance", "slack"})
            if (const auto value = table.find(key); value && !vote)
                value->fail(fmt::format("only a vote has a {}", key));

        Stage stage;
        if (const auto value = table.find("standby")) stage.standbys = hosts_from(*value, roster_, charter_);
        if (visit) return add_visits(*visit, stage.standbys, table);
        stage.kind = vote ? Stage::Kind::vote : Stage::Kind::clone;
        stage.hosts = hosts_from(vote ? *vote : *clone, roster_, charter_);
        if (const auto value = table.find("tolerance")) stage.tolerance_ppm = tolerance_from(*value);
        if (const auto value = table.find("slack")) stage.slack = value->count();
        if (const size_t count = stage.hosts.size(); vote && (count % 2 == 0 || count < 3 || count > max_replicas))
            vote->fail(
                fmt::format("a vote needs an odd number of hosts, from 3 to {}, and this has {}", max_replicas, count),
                "2t+1 hosts outvote t that lie, and a spare one can be a standby");
        add(std::move(stage), table);
    }

    void add_visits(const Setting& names, const std::vector<HostIndex>& standbys, const Setting& place) {
        for (const HostIndex host : hosts_from(names, roster_, charter_))
            add({.hosts = {host}, .standbys = standbys}, place);
    }

    void add(Stage stage, const Setting& place) {
        if (!charter_.stages.empty() && charter_.stages.back().kind == Stage::Kind::clone)
            place.fail("no stage can follow a clone, since each clone goes home", "make the clone the last stage");
        if (charter_.stages.size() == max_stages)
            place.fail(fmt::format("the itinerary has over {} stages", max_stages),
                       "reach many hosts at once with { clone = ... }");
        for (const HostIndex standby : stage.standbys)
            if (std::ranges::count(stage.hosts, standby) != 0)
                place.fail(fmt::format("{} cannot stand by for its own stage", charter_.hosts[standby].name));
        charter_.stages.push_back(std::move(stage));
    }

    const Roster& roster_;
    Charter& charter_;
};

}  // namespace

std::vector<HostIndex> hosts_from(const Setting& names, const Roster& roster, Charter& charter) {
    std::vector<HostIndex> hosts;
    std::set<std::string> seen;
    for (const Setting& item : one_or_many(names)) {
        if (!seen.insert(item.text()).second) item.fail(fmt::format("{} names \"{}\" twice", names.key(), item.text()));
        for (Destination& host : destinations_of(item, roster)) {
            const size_t index =
                std::ranges::find(charter.hosts, host.name, &Destination::name) - charter.hosts.begin();
            if (index == max_hosts) item.fail(fmt::format("one agent can go to at most {} hosts", max_hosts));
            if (index == charter.hosts.size()) charter.hosts.push_back(std::move(host));
            if (std::ranges::count(hosts, index) == 0) hosts.push_back(index);  // Two labels may share a host.
        }
    }
    if (hosts.empty()) names.fail(fmt::format("{} names no host", names.key()));
    return hosts;
}

void read_itinerary(const Setting& itinerary, const Roster& roster, Charter& charter) {
    ItineraryReader reader(roster, charter);
    for (const Setting& item : one_or_many(itinerary)) reader.read(item);
    if (charter.stages.empty())
        itinerary.fail("the itinerary is empty", "name hosts, as in itinerary = [\"web1\", \"label:db\"]");
}

}  // namespace weir::agent
