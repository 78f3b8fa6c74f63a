// A fleet that can be harmed: hosts with a small disk each, three brokers, and a link from each party to each broker.
#pragma once

#include <array>
#include <deque>
#include <nlohmann/json.hpp>

#include "tools/fleet/relay.hpp"
#include "tools/process/broker.hpp"
#include "tools/process/deployment.hpp"

namespace weir::fleet {

using Json = nlohmann::json;
using process::Words;

struct Site {
    std::string host;
    /// In its capture. They are powers of ten, so each digit of a total tells how often one capture was counted.
    uint64_t packets;
};

/// The last four see the same traffic.
inline const std::array<Site, 7> sites{
    {{"a", 1}, {"b", 10}, {"c", 100}, {"r1", 1000}, {"r2", 1000}, {"r3", 1000}, {"spare", 1000}}};

class Ground {
public:
    static constexpr size_t broker_count = 3;
    /// The hosts, and then the owner.
    static constexpr size_t party_count = sites.size() + 1;

    /// Leaves this process in network and mount namespaces of its own, so it must not have started a thread.
    Ground(const std::filesystem::path& program, const std::filesystem::path& folder);

    const process::Deployment& deployment() const { return deployment_; }
    process::Broker& broker(size_t index) { return brokers_[index]; }
    Relay& link(size_t party, size_t broker) { return links_[party * broker_count + broker]; }
    uint64_t bytes_lost() const;

    /// Throws an `Error` if it had stopped by itself.
    void kill_host(const std::string& host);
    void restart_host(const std::string& host) { deployment_.start({host}); }
    void fill_disk(const std::string& host) const;
    void free_disk(const std::string& host) const;

    /// All that it has logged, in all its lives.
    std::vector<Json> events_of(const std::string& host) const;

private:
    void start_brokers();
    std::string link_to_brokers();
    void prepare_host(const Site& site);

    std::deque<process::Broker> brokers_;
    std::deque<Relay> links_;
    process::Deployment deployment_;
};

}  // namespace weir::fleet
