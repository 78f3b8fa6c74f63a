// Agents, through weir-agent's own commands and real hosts, whose stores are on the benchmark's disk.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/wire.hpp"
#include "tools/process/broker.hpp"
#include "tools/process/deployment.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

using process::Broker;
using process::Deployment;

constexpr const char* filter_agent = "filter = \"tcp port 443\"\n";
constexpr const char* retransmits_agent = "program = \"retransmits.o\"\n";

/// Hosts h0, h1 and so on, in a folder that starts empty. Unless told otherwise, each offers the tiny capture.
class AgentBench : public Deployment {
public:
    AgentBench(const Workshop& workshop, size_t host_count, const Terms& terms = {})
        : Deployment(workshop.built("weir-agent"), emptied(workshop.temporary("fleet"))) {
        copy_file(workshop.file_of(tiny), file("in.pcap"));
        copy_file(workshop.built("filters/agents/retransmits.o"), file("retransmits.o"));
        if (terms.carrier != Terms().carrier) write("home/fleet.toml", "carrier = " + terms.carrier);
        while (hosts.size() < host_count) {
            enrol(hosts.emplace_back(fmt::format("h{}", hosts.size())));
            configure(hosts.back(), terms);
        }
    }

    /// It goes round the hosts in turn.
    std::filesystem::path pack_tour(std::string_view agent, size_t visits, std::string_view stay) const {
        Words stages;
        while (stages.size() < visits) stages.push_back('"' + hosts[stages.size() % hosts.size()] + '"');
        return pack("tour", fmt::format("{}itinerary = [{}]\nstay = \"{}\"\n", agent, fmt::join(stages, ", "), stay));
    }

    /// Throws an `Error` unless the answer is complete. By default the journey is the latest.
    nlohmann::json collect(const std::string& journey = {}) const {
        Words words{"collect", "--wait", "5m", "--json"};
        if (!journey.empty()) words.push_back(journey);
        return nlohmann::json::parse(run(words));
    }

    Words hosts;

private:
    static std::filesystem::path emptied(const std::filesystem::path& folder) {
        remove_all(folder);
        return folder;
    }
};

/// Returns false if agents cannot be run at hooks here.
bool enter_wired_namespace(const Workshop& workshop) {
    workshop.file_of(tiny);  // Or generating it would be announced in the middle of a table.
    if (!kernel_obstacle().empty()) return false;
    const Wire wire(workshop);
    workshop.run({"ip", "link", "set", "lo", "up"});
    return true;
}

Deployment::Terms terms_for(bool is_live) {
    return is_live ? Deployment::Terms{.traffic = fmt::format("dev = '{}'", Wire::receiver)} : Deployment::Terms{};
}

void require_packets(const nlohmann::json& answer, size_t visits) {
    if (answer.at("packets") != visits * tiny.packets)
        throw Error("weir-agent collect",
                    fmt::format("it counts {} packets in {} visits", answer["packets"].dump(), visits));
}

/// From the first arrival to the last, by the times that the hosts signed.
double time_a_hop(const AgentBench& bench, const char* agent, bool is_live) {
    constexpr int hops = 30, live_stay_ms = 10;
    const auto packed = bench.pack_tour(agent, hops + 1, is_live ? fmt::format("{}ms", live_stay_ms) : "1m");
    return median_of(5, [&] {
        bench.run({"send", packed});
        const nlohmann::json answer = bench.collect();
        if (!is_live) require_packets(answer, hops + 1);
        const nlohmann::json& entries = answer.at("entries");
        const double span = entries.back().at("arrived").get<double>() - entries.at(1).at("arrived").get<double>();
        return span / hops - (is_live ? live_stay_ms : 0);
    });
}

void time_hops(const Workshop& workshop, Summary& summary, bool has_hooks) {
    Table table("Agents: ms a hop beyond the stay, in a journey of 30 hops round 3 hosts",
                {"a filter", "retransmits.o"});
    for (const bool is_live : {false, true}) {
        const std::string work = is_live ? "An agent's hop, at a hook" : "An agent's hop, on a capture";
        if (is_live && !has_hooks) return summary.not_measured(work, kernel_obstacle());
        double worst = 0;
        for (const bool has_broker : {false, true}) {
            remove_all(workshop.temporary("broker"));
            std::optional<Broker> broker;
            Deployment::Terms terms = terms_for(is_live);
            if (has_broker) terms.carrier = '"' + broker.emplace(workshop.temporary("broker")).address() + '"';
            AgentBench bench(workshop, 3, terms);
            bench.start(bench.hosts);
            const double filter = time_a_hop(bench, filter_agent, is_live);
            const double program = time_a_hop(bench, retransmits_agent, is_live);
            table.add({filter, program}, fmt::format("{}, over {}", is_live ? "at a hook" : "on a capture",
                                                     has_broker ? "NATS" : "a spool"));
            worst = std::max({worst, filter, program});
        }
        summary.at_most(work + ", slowest case", worst, 20, " ms");
    }
}

size_t visits_logged(const std::string& log) {
    size_t count = 0;
    for (size_t at = 0; (at = log.find(R"("event":"left")", at)) != std::string::npos; ++at) ++count;
    return count;
}

double peak_megabytes_of(const Child& process) {
    constexpr std::string_view field = "VmHWM:";
    const std::string status = read_text(fmt::format("/proc/{}/status", process.id()));
    return std::stod(status.substr(status.find(field) + field.size())) * 1024 / 1e6;
}

/// They are all waiting when the host starts, and the owner is away until the last has run.
double time_a_queue(const Workshop& workshop, Table& table, size_t agents) {
    AgentBench bench(workshop, 1);
    // The owner must not give up on the host while it is still sending.
    const auto packed = bench.pack_tour(retransmits_agent + std::string("patience = \"1h\"\n"), 1, "1h");
    Words journeys(agents);
    for (std::string& journey : journeys)
        journey = nlohmann::json::parse(bench.run({"send", packed, "--wait", "1ms", "--json"})).at("journey");

    const Stopwatch stopwatch;
    for (bench.start(bench.hosts); visits_logged(bench.log_of("h0")) < agents;) {
        if (stopwatch.milliseconds() > 300'000) throw Error("weir-agent host", "it did not get through its queue");
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    const double took = stopwatch.milliseconds();
    for (const std::string& journey : journeys) require_packets(bench.collect(journey), 1);
    const double peak = peak_megabytes_of(bench.process_of("h0"));
    table.add({took, agents * 1000 / took, peak}, fmt::format("{} agents", agents));
    return peak;
}

void time_queues(const Workshop& workshop, Summary& summary) {
    Table table("Agents: retransmits.o queued through one host", {"ms", "a second", "host's peak MB"});
    const double few = time_a_queue(workshop, table, 100);
    summary.at_most("A host's peak memory for 1,000 agents, over that for 100",
                    time_a_queue(workshop, table, 1000) / few, 1.25, "x");
}

void time_clones(const Workshop& workshop, Summary& summary) {
    AgentBench bench(workshop, 100);
    bench.start(bench.hosts);
    Table table("Agents: one cloned to 100 hosts on this machine, median ms", {"send to answer"});
    double worst = 0;
    for (const auto& [agent, label] : {std::pair{filter_agent, "a filter"}, {retransmits_agent, "retransmits.o"}}) {
        const auto packed =
            bench.pack("clones", agent + std::string("itinerary = [{ clone = \"label:all\" }]\nstay = \"1m\"\n"));
        const double time = median_of(3, [&] {
            const Stopwatch stopwatch;
            bench.run({"send", packed});
            require_packets(bench.collect(), bench.hosts.size());
            return stopwatch.milliseconds();
        });
        table.add({time}, label);
        worst = std::max(worst, time);
    }
    summary.at_most("An agent cloned to 100 hosts, sent and collected", worst / 1000, 5, " s");
}

using CommandCosts = std::vector<std::pair<std::string, Cost>>;

/// `before` and `after` are outside its time.
Cost median_cost(const AgentBench& bench, const Words& words, const std::function<void()>& before = {},
                 const std::function<void()>& after = {}) {
    const auto once = [&] {
        if (before) before();
        const Cost cost = Child(bench.command(words)).wait();
        if (after) after();
        return cost;
    };
    return median_of(9, once, &Cost::milliseconds);
}

CommandCosts costs_of_commands(const Workshop& workshop, size_t hosts) {
    AgentBench bench(workshop, hosts);
    bench.start(bench.hosts);
    const std::string packed = bench.pack_tour(retransmits_agent, hosts, "1m"), returned = bench.file("returned.agent");
    const std::string key = bench.file("new.key"), host = bench.file("h0.toml");
    return {
        {"key", median_cost(bench, {"key", "--out", key}, [&] { std::filesystem::remove(key); })},
        {"key --rotate", median_cost(bench, {"key", "--out", key, "--rotate"})},
        {"roster label", median_cost(bench, {"roster", "label", "h0", "all", "first"})},
        {"roster show", median_cost(bench, {"roster", "show"})},
        {"pack", median_cost(bench, {"pack", bench.file("tour.toml")})},
        {"inspect, as packed", median_cost(bench, {"inspect", packed})},
        {"send --dry-run", median_cost(bench, {"send", packed, "--dry-run"})},
        {"send, until the first host has it", median_cost(bench, {"send", packed}, {}, [&] { bench.collect(); })},
        {"collect, once it is home", median_cost(bench, {"collect"})},
        {"collect --by-host --out", median_cost(bench, {"collect", "--by-host", "--out", returned})},
        {"inspect, as returned", median_cost(bench, {"inspect", returned})},
        {"where", median_cost(bench, {"where"})},
        {"where --list", median_cost(bench, {"where", "--list"})},
        {"host --check", median_cost(bench, {"host", host, "--check"})},
        {"status", median_cost(bench, {"status", host})},
    };
}

/// Only at a hook does a stay last until it is ended.
CommandCosts costs_of_ending_stays(const Workshop& workshop, size_t hosts) {
    AgentBench bench(workshop, hosts, terms_for(true));
    bench.start(bench.hosts);
    const std::string packed = bench.pack_tour(retransmits_agent, hosts, "1m");
    const auto send = [&] { bench.run({"send", packed}); };
    const auto await_home = [&] { Child(bench.command({"collect", "--wait", "5m"})).finish(); };
    const auto call_home = [&] {
        bench.run({"cancel"});
        await_home();
    };
    return {{"cancel", median_cost(bench, {"cancel"}, send, await_home)},
            {"evict", median_cost(bench, {"evict", bench.file("h0.toml"), "tour"}, send, call_home)}};
}

void time_agent_commands(const Workshop& workshop, bool has_hooks) {
    Table table("Agents: whole commands, for retransmits.o; the median with 3 hosts, and then with 30",
                {"ms", "CPU ms", "ms", "CPU ms", "growth", "peak MB"});
    const auto add = [&](const auto& costs_with) {
        const CommandCosts few = costs_with(workshop, 3), many = costs_with(workshop, 30);
        for (size_t i = 0; i < few.size(); ++i) {
            const Cost &small = few[i].second, &large = many[i].second;
            table.add({small.milliseconds, small.cpu_milliseconds, large.milliseconds, large.cpu_milliseconds,
                       large.milliseconds / small.milliseconds, large.peak_megabytes},
                      few[i].first);
        }
    };
    add(costs_of_commands);
    if (has_hooks) add(costs_of_ending_stays);
}

}  // namespace

void measure_agent_commands(const Workshop& workshop, Summary& summary) {
    const bool has_hooks = enter_wired_namespace(workshop);
    if (!has_hooks) summary.not_measured("weir-agent cancel and evict", kernel_obstacle());
    time_agent_commands(workshop, has_hooks);
}

void measure_agents(const Workshop& workshop, Summary& summary) {
    time_hops(workshop, summary, enter_wired_namespace(workshop));
    time_clones(workshop, summary);
    time_queues(workshop, summary);
}

}  // namespace weir::bench
