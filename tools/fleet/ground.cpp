#include "tools/fleet/ground.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "tools/traffic/traffic.hpp"
#include "vm/base/error.hpp"

namespace weir::fleet {
namespace {

// The network namespace is new, so every port is free.
constexpr uint16_t first_broker_port = 4000, first_route_port = 5000, first_link_port = 6000;

constexpr std::string_view filler_name = ".store/filler";

}  // namespace

Ground::Ground(const std::filesystem::path& program, const std::filesystem::path& folder)
    : deployment_(program, folder) {
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
        throw system_error("making namespaces", errno, "run it as root");
    process::Child({{"ip", "link", "set", "lo", "up"}, folder / "ip.out", folder / "ip.err"}).wait();
    start_brokers();
    Words hosts;
    for (const Site& site : sites) {
        prepare_host(site);
        hosts.push_back(site.host);
    }
    deployment_.write("home/fleet.toml", "carrier = " + link_to_brokers());
    deployment_.start(hosts);
}

void Ground::start_brokers() {
    Words routes;
    for (size_t index = 0; index < broker_count; ++index)
        routes.push_back(fmt::format("\"nats://127.0.0.1:{}\"", first_route_port + index));
    for (size_t index = 0; index < broker_count; ++index) {
        const std::string name = fmt::format("broker{}", index);
        brokers_.emplace_back(
            deployment_.file(name),
            fmt::format("server_name: {}\ncluster {{ name: weir, listen: \"127.0.0.1:{}\", routes: [{}] }}", name,
                        first_route_port + index, fmt::join(routes, ", ")),
            first_broker_port + index);
    }
}

/// Returns the next party's carrier.
std::string Ground::link_to_brokers() {
    Words addresses;
    for (size_t index = 0; index < broker_count; ++index) {
        const uint16_t port = first_link_port + links_.size();
        links_.emplace_back(port, first_broker_port + index);
        addresses.push_back(fmt::format("nats://127.0.0.1:{}", port));
    }
    return fmt::format(R"({{ address = "{}", replicas = {} }})", fmt::join(addresses, ","), broker_count);
}

void Ground::prepare_host(const Site& site) {
    const std::filesystem::path disk = deployment_.file(site.host + ".store");
    create_directory(disk);
    if (mount("disk", disk.c_str(), "tmpfs", 0, "size=64m,mode=700") != 0) throw system_error(disk.string());
    traffic::write_capture(deployment_.file(site.host + ".pcap"), site.packets, {.flows = 10});
    deployment_.enrol(site.host);
    deployment_.configure(site.host, {link_to_brokers(), fmt::format("capture = \"{}.pcap\"", site.host)});
}

uint64_t Ground::bytes_lost() const {
    uint64_t total = 0;
    for (const Relay& link : links_) total += link.bytes_lost();
    return total;
}

void Ground::kill_host(const std::string& host) {
    const int status = deployment_.stop(host, SIGKILL);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        throw Error(host, fmt::format("it had stopped by itself, with wait status {}", status),
                    "see " + deployment_.file(host + ".log").string());
    // It may have died in the middle of a line.
    std::ofstream(deployment_.file(host + ".history"), std::ios::app) << deployment_.log_of(host) << '\n';
}

void Ground::fill_disk(const std::string& host) const {
    std::ofstream filler(deployment_.file(host + std::string(filler_name)));
    for (const std::string block(1 << 16, '\0'); filler << block;) {
    }
}

void Ground::free_disk(const std::string& host) const { remove(deployment_.file(host + std::string(filler_name))); }

std::vector<Json> Ground::events_of(const std::string& host) const {
    std::istringstream lines(process::read_text(deployment_.file(host + ".history")) + deployment_.log_of(host));
    std::vector<Json> events;
    for (std::string line; std::getline(lines, line);)
        if (Json event = Json::parse(line, nullptr, false); event.is_object()) events.push_back(std::move(event));
    return events;
}

}  // namespace weir::fleet
