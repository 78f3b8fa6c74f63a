// Agents, through weir-agent's own commands and real hosts, whose stores are on the benchmark's disk.
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "tools/process/broker.hpp"
#include "tools/process/deployment.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

constexpr const char* filter_agent = "filter = \"tcp port 443\"\n";
constexpr const char* retransmits_agent = "program = \"retransmits.o\"\n";

double milliseconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::vector<double> figures) {
    std::ranges::sort(figures);
    return figures[figures.size() / 2];
}

/// Hosts h0, h1 and so on, in a folder that starts empty. Unless told otherwise, each offers the tiny capture.
class AgentBench : public Deployment {
public:
    AgentBench(const Workshop& workshop, size_t host_count, const Terms& terms = {})
        : Deployment(workshop.weir().parent_path() / "weir-agent", emptied(workshop.temporary("fleet"))) {
        copy_file(workshop.file_of(tiny), file("in.pcap"));
        copy_file(workshop.weir().parent_path() / "filters/agents/retransmits.o", file("retransmits.o"));
        if (terms.carrier != Terms().carrier) write("home/fleet.toml", "carrier = " + terms.carrier);
        while (hosts.size() < host_count) {
            enrol(hosts.emplace_back(fmt::format("h{}", hosts.size())));
            configure(hosts.back(), terms);
        }
    }

    /// It goes round the hosts in turn.
    std::filesystem::path pack_tour(const char* agent, size_t visits, std::string_view stay) const {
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

void require_packets(const nlohmann::json& answer, size_t visits) {
    if (answer.at("packets") != visits * tiny.packets)
        throw Error("weir-agent collect",
                    fmt::format("it counts {} packets in {} visits", answer["packets"].dump(), visits));
}

/// From the first arrival to the last, by the times that the hosts signed.
double time_a_hop(const AgentBench& bench, const char* agent, bool is_live) {
    constexpr int hops = 30, live_stay_ms = 10;
    const auto packed = bench.pack_tour(agent, hops + 1, is_live ? fmt::format("{}ms", live_stay_ms) : "1m");
    std::vector<double> means(5);
    for (double& mean : means) {
        bench.run({"send", packed});
        const nlohmann::json answer = bench.collect();
        if (!is_live) require_packets(answer, hops + 1);
        const nlohmann::json& entries = answer.at("entries");
        const double span = entries.back().at("arrived").get<double>() - entries.at(1).at("arrived").get<double>();
        mean = span / hops - (is_live ? live_stay_ms : 0);
    }
    return median_of(means);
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
            Deployment::Terms terms;
            if (has_broker) terms.carrier = '"' + broker.emplace(workshop.temporary("broker")).address() + '"';
            if (is_live) terms.traffic = "dev = \"watched\"";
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
    const auto packed = bench.pack_tour((retransmits_agent + std::string("patience = \"1h\"\n")).c_str(), 1, "1h");
    Words journeys(agents);
    for (std::string& journey : journeys)
        journey = nlohmann::json::parse(bench.run({"send", packed, "--wait", "1ms", "--json"})).at("journey");

    const auto start = std::chrono::steady_clock::now();
    for (bench.start(bench.hosts); visits_logged(bench.log_of("h0")) < agents;) {
        if (milliseconds_since(start) > 300'000) throw Error("weir-agent host", "it did not get through its queue");
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    const double took = milliseconds_since(start);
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
        std::vector<double> times(3);
        for (double& time : times) {
            const auto start = std::chrono::steady_clock::now();
            bench.run({"send", packed});
            require_packets(bench.collect(), bench.hosts.size());
            time = milliseconds_since(start);
        }
        table.add({median_of(times)}, label);
        worst = std::max(worst, median_of(times));
    }
    summary.at_most("An agent cloned to 100 hosts, sent and collected", worst / 1000, 5, " s");
}

void time_agent_commands(const Workshop& workshop) {
    AgentBench bench(workshop, 3);
    bench.start(bench.hosts);
    Table table("Agents: whole commands, for retransmits.o and 3 hosts, median", {"ms", "CPU ms", "peak MB"});
    const auto time = [&](const Words& words, const char* label) {
        std::vector<Cost> costs(15);
        for (Cost& cost : costs) {
            remove(bench.file("new.key"));
            cost = Child(bench.command(words)).wait();
            if (words.front() == "send") bench.collect();
        }
        std::ranges::sort(costs, {}, &Cost::milliseconds);
        const Cost& median = costs[costs.size() / 2];
        table.add({median.milliseconds, median.cpu_milliseconds, median.peak_megabytes}, label);
    };
    const auto packed = bench.pack_tour(retransmits_agent, 3, "1m");
    time({"key", "--out", bench.file("new.key")}, "key");
    time({"pack", bench.file("tour.toml")}, "pack");
    time({"inspect", packed}, "inspect, as packed");
    time({"send", packed}, "send, until the first host has it");
    time({"collect"}, "collect, once it is home");
    bench.run({"collect", "--out", bench.file("returned.agent")});
    time({"inspect", bench.file("returned.agent")}, "inspect, as returned");
    time({"status", bench.file("h0.toml")}, "status");
}

}  // namespace

void measure_agents(const Workshop& workshop, Summary& summary) {
    const bool has_hooks = kernel_obstacle().empty();
    if (has_hooks) {
        if (unshare(CLONE_NEWNET) != 0) throw system_error("making a network namespace");
        workshop.run({"ip", "link", "set", "lo", "up"});
        workshop.run({"ip", "link", "add", "watched", "up", "type", "veth", "peer", "name", "unwatched"});
    }
    workshop.file_of(tiny);
    time_agent_commands(workshop);
    time_hops(workshop, summary, has_hooks);
    time_clones(workshop, summary);
    time_queues(workshop, summary);
}

}  // namespace weir::bench
