// Usage: weir-fleet BUILD JOURNEYS SEED
//
// Sends agents through a fleet that keeps failing, mends it, and audits every answer. BUILD holds weir-agent and
// tally.o. The hosts' logs and the answers are left in BUILD/fleet.
#include <fmt/format.h>

#include <future>

#include "tools/fleet/havoc.hpp"
#include "tools/fleet/owner.hpp"
#include "vm/base/error.hpp"

namespace weir::fleet {
namespace {

using Counts = std::map<std::string, unsigned>;

struct Logs {
    Visits visits;
    Counts events;  ///< A failure goes by what failed.
};

Logs read_logs(const Ground& ground) {
    Logs logs;
    for (const Site& site : sites) {
        for (const Json& event : ground.events_of(site.host)) {
            ++logs.events[event.at(event.at("event") == "failing" ? "at" : "event")];
            if (event.value("outcome", "") == "visited") ++logs.visits[event.at("journey")][site.host];
        }
    }
    return logs;
}

void print_faults(const Havoc::Tally& tally, const Ground& ground, const Owner& owner, Counts events) {
    fmt::print("{:6} hosts killed, and {} visits resumed\n", tally.hosts_killed, events["resumed"]);
    fmt::print("{:6} brokers killed\n", tally.brokers_killed);
    fmt::print("{:6} links cut, losing {} bytes\n", tally.links_cut, ground.bytes_lost());
    fmt::print("{:6} disks filled, and {} times a host could not store\n", tally.disks_filled, events["storing"]);
    fmt::print("{:6} times a host lost its carrier\n", events["receiving"]);
    fmt::print("{:6} of the owner's commands killed\n", owner.times_killed());
}

/// Returns how many failed.
size_t audit_all(const std::vector<Journey>& journeys, const Owner& owner, Visits visits) {
    Counts outcomes, verdicts;
    size_t failed = 0;
    for (const auto& journey : journeys) {
        const Json answer = owner.answer_to(journey);
        const Words faults = audit(journey.plan, answer, visits[journey.id]);
        if (!faults.empty()) fmt::print("FAILED {} {}: {}\n", journey.plan.name, journey.id, fmt::join(faults, "; "));
        failed += !faults.empty();
        outcomes["complete"] += answer.at("complete").get<bool>();
        for (const char* outcome : {"rerouted", "undecided"}) outcomes[outcome] += entries_with(answer, outcome) != 0;
        for (const Json& host : answer.at("hosts")) ++verdicts[host.at("verdict")];
    }
    fmt::print("{:6} answers complete, and {} not\n", outcomes["complete"], journeys.size() - outcomes["complete"]);
    fmt::print("{:6} journeys routed round a host, and {} had a vote run out of time\n", outcomes["rerouted"],
               outcomes["undecided"]);
    for (const auto& [verdict, count] : verdicts) fmt::print("{:6} verdicts of \"{}\"\n", count, verdict);
    return failed;
}

void run_trial(const std::filesystem::path& build, size_t count, uint64_t seed) {
    const std::filesystem::path folder = build / "fleet";
    remove_all(folder);
    Ground ground(build / "weir-agent", folder);
    Owner owner(ground.deployment(), build / "tally.o");
    fmt::print("Sending {} agents through {} hosts and {} brokers, with the faults of seed {}\n", count, sites.size(),
               Ground::broker_count, seed);

    // A child dies with the thread that started it, so it is this one that restarts hosts.
    auto sending = std::async(std::launch::async, [&] { return owner.send(count, ~seed); });
    const Havoc::Tally tally =
        Havoc(ground, seed).wreak([&] { return sending.wait_for(Clock::duration{}) == std::future_status::ready; });
    const std::vector<Journey> journeys = sending.get();
    owner.await(journeys);

    // The logs are read first, so that every visit in them has had its chance to come home.
    const Logs logs = read_logs(ground);
    const Words holding = owner.drain();
    print_faults(tally, ground, owner, logs.events);
    const size_t failed = audit_all(journeys, owner, logs.visits);
    for (const Site& site : sites) ground.kill_host(site.host);

    const std::string remedy = "the logs and answers are in " + folder.string();
    if (failed != 0) throw Error("the audit", fmt::format("{} of {} journeys failed", failed, count), remedy);
    if (!holding.empty()) throw Error(fmt::format("{}", fmt::join(holding, ", ")), "an agent never left", remedy);
    fmt::print("Passed: no agent or visit was lost, none was counted twice, and no host was accused of lying.\n");
}

}  // namespace
}  // namespace weir::fleet

int main(int argc, char** argv) try {
    if (argc != 4 || std::stoi(argv[2]) < 1)
        throw weir::Error("arguments", "they are not understood", "run: weir-fleet BUILD JOURNEYS SEED");
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    weir::fleet::run_trial(std::filesystem::absolute(argv[1]), std::stoul(argv[2]), std::stoull(argv[3]));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "weir-fleet: %s\n", error.what());
    return 1;
}
