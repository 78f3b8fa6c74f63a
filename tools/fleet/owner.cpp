#include "tools/fleet/owner.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

#include "tools/fleet/havoc.hpp"
#include "vm/base/error.hpp"

namespace weir::fleet {
namespace {

/// For what takes a few seconds, if it happens at all.
constexpr std::chrono::minutes longest_wait{3};

const std::vector<Plan>& plans() {
    constexpr const char* plain = R"(["a", "b", "c"])";
    constexpr const char* cloned = R"([{ clone = ["a", "b", "c"] }])";
    constexpr const char* voted = R"(["a", { vote = ["r1", "r2", "r3"], standby = ["spare"] }, "c"])";
    static const std::vector<Plan> all{{"voted", voted, 1101, false},  {"hasty-plain", plain, 111, true},
                                       {"cloned", cloned, 111, false}, {"hasty-voted", voted, 1101, true},
                                       {"plain", plain, 111, false},   {"hasty-cloned", cloned, 111, true}};
    return all;
}

bool eventually(const std::function<bool()>& holds) {
    for (const auto deadline = Clock::now() + longest_wait; !holds();) {
        if (Clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
    }
    return true;
}

}  // namespace

Owner::Owner(const process::Deployment& deployment, const std::filesystem::path& program) : deployment_(deployment) {
    copy_file(program, deployment.file("tally.o"));
    for (const Plan& plan : plans())
        deployment.pack(plan.name,
                        fmt::format("program = \"tally.o\"\nitinerary = {}\nstay = \"1m\"\npatience = \"{}\"\n"
                                    "maps.so_far.role = \"carried\"\n",
                                    plan.itinerary, plan.is_hasty ? "1500ms" : "5m"));
    const process::Command rehearsal = deployment.command({"send", "--dry-run", deployment.file("voted.agent")});
    if (!eventually([&] { return process::Child(rehearsal).finish().status == 0; }))
        throw Error("the fleet",
                    "it never came up: " + process::read_text(rehearsal.out) + process::read_text(rehearsal.err));
}

std::vector<Journey> Owner::send(size_t count, uint64_t seed) {
    traffic::Random random(seed);
    std::vector<Journey> journeys;
    while (journeys.size() < count) {
        const Plan& plan = plans()[journeys.size() % plans().size()];
        // Even if the carrier is down, it is kept for later.
        const std::string said = attempt({"send", deployment_.file(plan.name + ".agent"), "--wait", "100ms", "--json"});
        if (said.empty()) throw Error("send", process::read_text(deployment_.file("command.err")));
        journeys.push_back({plan, Json::parse(said).at("journey")});

        std::optional<process::Child> collecting;
        if (random.percent(25)) collecting.emplace(deployment_.command({"collect", "--wait", "1m"}));
        std::this_thread::sleep_for(std::chrono::milliseconds(random.below(400)));
        if (!collecting) continue;
        kill(collecting->id(), SIGKILL);
        times_killed_ += WIFSIGNALED(collecting->finish().status);
    }
    return journeys;
}

void Owner::await(const std::vector<Journey>& journeys) const {
    auto next = journeys.begin();
    const auto has_ended = [&](const Journey& journey) {
        return attempt({"collect", journey.id, "--wait", "20s", "--json"}).find(R"("settled":true)") !=
               std::string::npos;
    };
    eventually([&] { return (next = std::find_if_not(next, journeys.end(), has_ended)) == journeys.end(); });
}

bool Owner::is_drained(const std::string& host) const {
    const Json status = Json::parse(deployment_.run({"status", deployment_.file(host + ".toml"), "--json"}));
    // Asking has a host send again what it has for that journey, where it might otherwise wait for minutes.
    for (const Json& agent : status.at("agents")) attempt({"where", agent.at("journey")});
    return status.at("agents").empty();
}

Words Owner::drain() const {
    Words holding;
    eventually([&] {
        holding.clear();
        for (const Site& site : sites)
            if (!is_drained(site.host)) holding.push_back(site.host);
        return holding.empty();
    });
    return holding;
}

Json Owner::answer_to(const Journey& journey) const {
    const std::string said = attempt({"collect", journey.id, "--json"});
    if (said.empty()) throw Error("collect", process::read_text(deployment_.file("command.err")));
    deployment_.write(journey.id + ".json", said);
    return Json::parse(said);
}

std::string Owner::attempt(const Words& arguments) const {
    const process::Command command = deployment_.command(arguments);
    if (const int status = process::Child(command).finish().status; WIFSIGNALED(status))
        throw Error(fmt::format("{}", fmt::join(arguments, " ")), fmt::format("died of signal {}", WTERMSIG(status)));
    return process::read_text(command.out);
}

}  // namespace weir::fleet
