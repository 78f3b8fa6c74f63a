// The owner's and the operator's commands, with real hosts over a spool.

#include "tests/support/test.hpp"
#include "tests/user/host/fleet.hpp"
#include "user/agent/dossier.hpp"
#include "user/agent/files.hpp"

namespace weir::test::journey_commands {
namespace {

const std::string usual_policy = RunningFleet::Terms{}.welcome;

/// It waits at a for a partner who never comes.
void pack_lingerer(const RunningFleet& fleet) {
    agent::Bundle bundle = fleet.pack(R"(itinerary = ["a"]
        [maps.totals]
        role = "meeting"
        place = "bench")");
    bundle.charter.body.rendezvous = {agent::SecretKey::generate().public_key(), std::chrono::seconds(100)};
    bundle.charter = agent::sign(bundle.charter.body, fleet.owner);
    agent::replace_whole(fleet.scratch / "agent.agent", agent::Bundle::format.write(bundle));
}

void expect_run(const Finished& finished, int status, std::string_view part, Place place = Place::current()) {
    expect_equal(finished.status, status, "the status, after\n" + finished.out + finished.err + "it", place);
    expect_contains(finished.out + finished.err, part, place);
}

void goes_round_and_comes_home() {
    RunningFleet fleet({"a", "b"});
    fleet.start_all();
    fleet.pack(R"(itinerary = ["a", "b", "a"])");
    expect_run(fleet.run("weir-agent send agent.agent --dry-run"), 0, "a would take it\nb would take it\n");
    const Finished sent = fleet.run("weir-agent send agent.agent --wait 60s");
    expect_run(sent, 0, "a has taken it");
    expect_run(fleet.run("weir-agent collect --wait 60s --out returned.agent"), 0, "18000");
    expect_run(fleet.run("weir-agent collect --json " + sent.out), 0, "18000");
    expect_run(fleet.run("weir-agent where agent --wait 60s"), 0, "a has passed it on\nb has passed it on\n");
    expect_run(fleet.run("weir-agent where --list"), 0, sent.out.substr(0, 12));
    expect_run(fleet.run("weir-agent collect nonesuch"), 2, "no journey has that name or id");
    expect_run(fleet.run("weir-agent collect --out home/key"), 2, "it is the key's file");
    const auto dossier =
        agent::Dossier::format.read<agent::Dossier>(bytes_of(fleet.scratch.read("returned.agent")), "it");
    expect_equal(dossier.homecomings.at(0).trail.size(), 4U);

    expect_run(fleet.run("weir-agent host a.toml"), 2, "another host is using this store");
    expect_run(fleet.run("weir-agent status a.toml"), 0, "a is running, with 0 agents");
    expect_equal(fleet.stop("a"), 0);
    expect_run(fleet.run("weir-agent status a.toml --json"), 0, R"("running":false)");
    expect_equal(fleet.run("find a.store home/journeys* -perm /077").out, "");
}

void is_refused_and_goes_on() {
    RunningFleet fleet({"a", "b", "c"});
    fleet.configure("b", {.welcome = R"(policy = { hooks = ["xdp"], actions = ["observe"], max_instructions = 3 })"});
    fleet.run("sed -i 's/^key = \"weir:.*/key = \"" + fleet.key_of("c").public_key().text() + "\"/' a.toml");
    for (const char* name : {"a", "b"}) fleet.start(name);
    fleet.pack(R"(itinerary = ["a", "b", "c"])");
    const Finished foretold = fleet.run("weir-agent send agent.agent --dry-run");
    for (const char* line : {"a would refuse it: ", "b would refuse it: ", "posted no notice"})
        expect_run(foretold, 1, line);
    fleet.start("c");
    expect_run(fleet.run("weir-agent send agent.agent --wait 60s"), 1,
               "a rejected it: its owner's key is not trusted here\nb has taken it");
    expect_run(fleet.run("weir-agent collect --wait 60s"), 1, "6000");
}

void waits_for_a_host_and_a_carrier() {
    RunningFleet fleet({"a"});
    fleet.pack(R"(itinerary = ["a"])");
    fleet.scratch.write("spool", "in the way");
    fleet.start("a");
    expect_run(fleet.run("weir-agent send agent.agent"), 2, "it is kept, and collect will send it");
    fleet.await("a", R"("event":"failing")");
    std::filesystem::remove(fleet.scratch / "spool");
    expect_run(fleet.run("weir-agent collect --wait 60s"), 0, "6000");
    fleet.stop("a");
    expect_run(fleet.run("weir-agent send agent.agent --wait 1ms"), 0, "a has not answered");
    fleet.start("a");
    expect_run(fleet.run("weir-agent collect --wait 60s"), 0, "6000");
}

void resumes_and_is_evicted() {
    RunningFleet fleet({"a"});
    fleet.configure("a", {.welcome = usual_policy + "\nmeets = true"});
    fleet.start("a");
    pack_lingerer(fleet);
    fleet.run("weir-agent send agent.agent");
    fleet.await("a", R"("event":"started")");
    for (const int signal : {SIGTERM, SIGKILL}) {
        fleet.stop("a", signal);
        fleet.start("a");
        fleet.await("a", R"("event":"resumed")");
    }
    expect_run(fleet.run("weir-agent where --wait 60s"), 0, "a is running it");
    expect_run(fleet.run("weir-agent status a.toml --json"), 0,
               R"("owner":"alice","domain":"alice","state":"running")");
    expect_run(fleet.run("weir-agent evict a.toml other"), 1, "no such agent");
    expect_run(fleet.run("weir-agent evict a.toml agent"), 0, "evicted");
    expect_run(fleet.run("weir-agent collect --wait 60s --out returned.agent"), 1, "evict");
    const auto dossier =
        agent::Dossier::format.read<agent::Dossier>(bytes_of(fleet.scratch.read("returned.agent")), "it");
    expect_equal(dossier.receipts.at(0).entry->gaps.size(), 2U);
}

void is_cancelled_and_revoked() {
    RunningFleet fleet({"a"});
    fleet.configure("a", {.welcome = usual_policy + "\nmeets = true"});
    fleet.start("a");
    pack_lingerer(fleet);
    expect_run(fleet.run("weir-agent send agent.agent --wait 60s && weir-agent cancel --wait 60s"), 0,
               "a has cancelled it");
    expect_run(fleet.run("weir-agent collect --wait 60s"), 1, "cancel");

    fleet.run("weir-agent send agent.agent --wait 60s");
    agent::Roster roster = fleet.roster.body;
    roster.revoke(fleet.owner.public_key());
    agent::write_roster(fleet.scratch / "home/roster", agent::issue(roster, fleet.owner));
    fleet.await("a", R"("cause":"its owner's key is revoked")");
    agent::write_roster(fleet.scratch / "home/roster", fleet.roster);
    fleet.await("a", "install the latest roster");
    expect_run(fleet.run("weir-agent send agent.agent --wait 60s"), 1, "revoked");
}

const Suite journey_suite("weir-agent: journeys", []() -> Cases {
    return {{"there and back", goes_round_and_comes_home},
            {"refusals", is_refused_and_goes_on},
            {"a host or a carrier is down", waits_for_a_host_and_a_carrier},
            {"restarting and evicting", resumes_and_is_evicted},
            {"cancelling and revoking", is_cancelled_and_revoked}};
});

struct BadHost {
    const char* name;
    const char* edit;  ///< A command that changes a.toml.
    const char* error;
};

constexpr BadHost bad_hosts[] = {
    {"a misspelt key", "sed -i s/^carrier/carier/ a.toml", "a.toml:5: there is no key \"carier\"; did you mean"},
    {"a roster with no signer", "sed -i 's/^roster.*/roster = \"r\"/' a.toml", "needs the key that signs it"},
    {"no owner", "sed -i '/^.owners/,$d' a.toml", "it takes nobody's agents"},
    {"one key with two policies", "sed -n '/^.owners/,$s/alice/bob/;/^.owners/,$p' a.toml >b; cat b >>a.toml",
     "is alice's already"},
    {"a limit of nothing", "printf '[limits]\\nvisits = 0' >>a.toml", "visits must be from 1 to 256"},
    {"a misspelt domain", "printf 'domain = \"teams/wbe\"\\n[domains.\"teams/web\"]' >>a.toml",
     "did you mean \"teams/web\"?"},
    {"a child with more than its parent",
     "printf '[domains.t]\\ninstructions = 5\\n[domains.\"t/u\"]\\ninstructions = 6' >>a.toml", "and t has 5 left"},
    {"a name that is not the key's", "sed -i 's/^name = \"a/name = \"z/' a.toml", "weir-agent roster add z weir:"}};

const Suite bad_host_suite("weir-agent: a host's file", [] {
    return rows(bad_hosts, [](const BadHost& row) {
        expect_run(RunningFleet({"a"}).run(std::string(row.edit) + "; timeout 60 weir-agent host a.toml"), 2,
                   row.error);
    });
});

}  // namespace
}  // namespace weir::test::journey_commands
