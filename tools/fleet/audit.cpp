#include "tools/fleet/audit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir::fleet {
namespace {

constexpr uint64_t replicas_packets = 1000;

/// An array's entries of zero are left out.
uint64_t count_in(const Json& maps, const char* name) {
    return maps.contains(name) && !maps[name].empty() ? maps[name][0].at("value").get<uint64_t>() : 0;
}

bool has_entry(const Json& answer, const std::string& host, std::string_view outcome) {
    return std::ranges::any_of(answer.at("entries"), [&](const Json& entry) {
        return entry.at("host") == host && entry.at("outcome") == outcome;
    });
}

/// Whether some capture is in `total` more often than in `planned`.
bool counts_twice(uint64_t total, uint64_t planned) {
    return total != 0 && (total % 10 > planned % 10 || counts_twice(total / 10, planned / 10));
}

class Auditor {
public:
    Auditor(const Plan& plan, const Json& answer) : plan_(plan), answer_(answer) {}

    Words findings(const std::map<std::string, unsigned>& visits) && {
        require(answer_.at("settled"), "it never ended");
        require(answer_.at("intact"), "its evidence is called flawed");
        check_visits(visits);
        check_total();
        for (const Json& copy : answer_.at("carried")) check_carried(count_in(copy.at("maps"), "so_far"));
        for (const Json& host : answer_.at("hosts")) check_verdict(host.at("name"), host.at("verdict"));
        return std::move(faults_);
    }

private:
    void require(bool holds, std::string fault) {
        if (!holds) faults_.push_back(std::move(fault));
    }

    void check_visits(const std::map<std::string, unsigned>& visits) {
        for (const auto& [host, count] : visits) {
            require(count == 1, fmt::format("{} ran it {} times", host, count));
            require(has_entry(answer_, host, "visited"), fmt::format("the visit to {} was lost", host));
        }
        require(entries_with(answer_, "refused") == 0, "a host refused it");
    }

    /// Each capture that was read is in the total once, and the replicas' needs two of them.
    void check_total() {
        uint64_t read = 0;
        unsigned replicas = 0;
        for (const auto& [host, packets] : sites) {
            if (!has_entry(answer_, host, "visited")) continue;
            if (packets != replicas_packets || ++replicas == 2) read += packets;
        }
        const uint64_t total = count_in(answer_.at("maps"), "here");
        require(total == read, fmt::format("it counts {} packets, and its hosts read {}", total, read));
        require(total == plan_.packets || !answer_.at("complete"), "it is short, and is called complete");
        require(answer_.at("complete") || (plan_.is_hasty && gave_up()), "it is incomplete for no good reason");
    }

    void check_carried(uint64_t total) {
        require(!counts_twice(total, plan_.packets), fmt::format("it carried {}, which counts a visit twice", total));
        if (!gave_up() && answer_.at("carried").size() == 1)
            require(total == plan_.packets, fmt::format("it carried only {}", total));
    }

    /// Every host is honest. One that was given up on really was out of reach, and may be said to have been.
    void check_verdict(const std::string& host, const std::string& verdict) {
        const auto is_any = [&](const Words& verdicts) { return std::ranges::count(verdicts, verdict) != 0; };
        require(is_any({"no evidence of tampering", "corroborated by replicas", "not reached", "short of resources",
                        "late"}) ||
                    (gave_up() && is_any({"silent", "disputed"})),
                fmt::format("{} is called \"{}\"", host, verdict));
    }

    bool gave_up() const { return entries_with(answer_, "rerouted") + entries_with(answer_, "undecided") != 0; }

    const Plan& plan_;
    const Json& answer_;
    Words faults_;
};

}  // namespace

Words audit(const Plan& plan, const Json& answer, const std::map<std::string, unsigned>& visits) {
    return Auditor(plan, answer).findings(visits);
}

size_t entries_with(const Json& answer, std::string_view outcome) {
    return std::ranges::count_if(answer.at("entries"),
                                 [&](const Json& entry) { return entry.at("outcome") == outcome; });
}

}  // namespace weir::fleet
