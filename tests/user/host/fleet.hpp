// Real hosts, each a process of its own, over a spool:
//
//     RunningFleet fleet({"a", "b"});
//     fleet.start_all();
//     fleet.pack(R"(itinerary = ["a", "b"])");
//     fleet.run("weir-agent send agent.agent && weir-agent collect --wait 30s");
#pragma once

#include "tests/user/agent/fixture.hpp"
#include "tools/process/deployment.hpp"

namespace weir::test {

/// Its scratch folder has home/, spool/, and for each host NAME.key, NAME.toml, NAME.store/ and NAME.log.
class RunningFleet : public Fleet {
public:
    /// Every host offers in.pcap, which has this many UDP packets of 60 bytes.
    static constexpr uint64_t packets = 100;

    using Terms = process::Deployment::Terms;

    /// No host is started yet.
    explicit RunningFleet(const std::vector<std::string>& enrolled = {"a", "b", "c"});

    void configure(const std::string& host, const Terms& terms) const { deployment_.configure(host, terms); }
    /// Returns once it is ready. Its log starts afresh.
    void start(const std::string& host) { deployment_.start({host}); }
    void start_all();
    /// Returns its status, as wait(2) has it.
    int stop(const std::string& host, int signal = SIGTERM) { return deployment_.stop(host, signal); }

    /// Waits until its log has that text.
    void await(const std::string& host, std::string_view text) const { deployment_.process_of(host).await(text); }
    std::string log_of(const std::string& host) const { return deployment_.log_of(host); }

    /// Writes agent.agent too.
    agent::Bundle pack(std::string_view manifest, std::string_view source = counter_source) const;
    /// As the owner.
    Finished run(std::string_view script) const;

    Scratch scratch;

private:
    process::Deployment deployment_;
};

}  // namespace weir::test
