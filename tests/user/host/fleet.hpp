// Real hosts, each a process of its own, over a spool:
//
//     RunningFleet fleet({"a", "b"});
//     fleet.start_all();
//     fleet.pack(R"(itinerary = ["a", "b"])");
//     fleet.run("weir-agent send agent.agent && weir-agent collect --wait 30s");
#pragma once

#include <csignal>

#include "tests/user/agent/fixture.hpp"
#include "tools/process/child.hpp"

namespace weir::test {

/// Its scratch folder has home/, spool/, and for each host NAME.key, NAME.toml, NAME.store/ and NAME.log.
class RunningFleet : public Fleet {
public:
    /// Every host offers in.pcap, which has this many UDP packets of 60 bytes.
    static constexpr uint64_t packets = 100;

    /// What a host's file says. Each is TOML.
    struct Terms {
        std::string carrier = "\"spool\"";
        std::string traffic = "capture = \"in.pcap\"";
        /// The rest of [owners.alice], and then any further tables.
        std::string welcome = R"(policy = { hooks = ["xdp", "tc", "socket"], actions = ["observe"] })";
    };

    /// No host is started yet.
    explicit RunningFleet(const std::vector<std::string>& enrolled = {"a", "b", "c"});

    void configure(const std::string& host, const Terms& terms) const;
    /// Returns once it is ready. Its log starts afresh.
    void start(const std::string& host);
    void start_all();
    /// Returns its status, as wait(2) has it.
    int stop(const std::string& host, int signal = SIGTERM);

    /// Waits until its log has that text.
    void await(const std::string& host, std::string_view text) const { running_.at(host).await(text); }
    std::string log_of(const std::string& host) const { return scratch.read(host + ".log"); }

    /// Writes agent.agent too.
    agent::Bundle pack(std::string_view manifest, std::string_view source = counter_source) const;
    /// As the owner.
    Finished run(std::string_view script) const;

    Scratch scratch;

private:
    void launch_host(const std::string& host);

    std::map<std::string, process::Child> running_;
};

}  // namespace weir::test
