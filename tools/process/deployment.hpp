// Hosts and their owner, each of them the real weir-agent, in one folder.
#pragma once

#include <csignal>
#include <map>

#include "tools/process/child.hpp"

namespace weir::process {

/// The folder has the owner's home/, and for each host NAME.key, NAME.toml, NAME.store/ and NAME.log.
class Deployment {
public:
    /// What a host's file says. Each is TOML.
    struct Terms {
        std::string carrier = "\"spool\"";
        std::string traffic = "capture = \"in.pcap\"";
        /// The rest of [owners.alice], and then any further tables.
        std::string welcome = R"(policy = { hooks = ["xdp", "tc", "socket"], actions = ["observe"] })";
    };

    /// The owner's carrier is the folder spool/.
    Deployment(std::filesystem::path program, std::filesystem::path folder);

    std::filesystem::path file(std::string_view name) const { return folder_ / name; }
    void write(std::string_view name, std::string_view text) const;

    /// Makes its key, and adds it to the roster with the label "all".
    void enrol(const std::string& host) const;
    void configure(const std::string& host, const Terms& terms) const;

    /// Returns once they are ready. Their logs start afresh.
    void start(const Words& hosts);
    /// Returns its status, as wait(2) has it.
    int stop(const std::string& host, int signal = SIGTERM);
    const Child& process_of(const std::string& host) const { return running_.at(host); }
    std::string log_of(const std::string& host) const { return read_text(file(host + ".log")); }

    /// weir-agent with those arguments, as the owner. Only one can run at a time.
    Command command(const Words& arguments) const;
    /// Returns what it printed. Throws an `Error` unless it succeeds.
    std::string run(const Words& arguments) const;
    /// Writes NAME.toml and packs it. Returns the agent's file.
    std::filesystem::path pack(const std::string& name, std::string_view manifest) const;

private:
    std::filesystem::path program_, folder_;
    std::string owner_;
    std::map<std::string, Child> running_;
};

}  // namespace weir::process
