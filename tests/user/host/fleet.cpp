#include "tests/user/host/fleet.hpp"

#include <fmt/core.h>

#include "tools/traffic/buffer.hpp"
#include "user/agent/files.hpp"

namespace weir::test {
namespace {

constexpr std::string_view ready_event = R"("event":"ready")";

/// It is big-endian, as a pcap file may be.
traffic::Buffer udp_capture(uint64_t packets) {
    traffic::Buffer file;
    file.u32(0xa1b2c3d4).u16(2).u16(4).zeros(8).u32(65535).u32(1);
    for (uint32_t number = 0; number < packets; ++number) {
        file.u32(1'700'000'000).u32(number).u32(60).u32(60).zeros(12).u16(0x0800);
        file.u16(0x4500).u16(46).zeros(4).u8(64).u8(17).u16(0).u32(0x0a000001).u32(0x0a000002);
        file.u16(1024 + number).u16(53).u16(26).zeros(20);
    }
    return file;
}

}  // namespace

RunningFleet::RunningFleet(const std::vector<std::string>& enrolled) : Fleet(enrolled) {
    write_to(scratch);
    agent::replace_whole(scratch / "in.pcap", udp_capture(packets).view());
    scratch.write("home/fleet.toml", "carrier = \"../spool\"\n");
    for (const auto& [name, key] : hosts) configure(name, {});
}

void RunningFleet::configure(const std::string& host, const Terms& terms) const {
    scratch.write(host + ".toml",
                  fmt::format(R"(name = "{0}"
key = "{0}.key"
roster = {{ file = "home/roster", signed_by = "{1}" }}
store = "{0}.store"
carrier = {2}
[traffic.uplink]
{3}
[owners.alice]
key = "{1}"
{4}
)",
                              host, owner.public_key().text(), terms.carrier, terms.traffic, terms.welcome));
}

void RunningFleet::launch_host(const std::string& host) {
    const auto program = std::filesystem::canonical("/proc/self/exe").parent_path() / "weir-agent";
    running_.try_emplace(
        host, process::Command{
                  {program, "host", scratch / (host + ".toml")}, scratch / (host + ".out"), scratch / (host + ".log")});
}

void RunningFleet::start(const std::string& host) {
    launch_host(host);
    await(host, ready_event);
}

void RunningFleet::start_all() {
    for (const auto& [name, key] : hosts) launch_host(name);
    for (const auto& [name, key] : hosts) await(name, ready_event);
}

int RunningFleet::stop(const std::string& host, int signal) {
    auto stopped = running_.extract(running_.find(host));
    kill(stopped.mapped().id(), signal);
    return stopped.mapped().finish().status;
}

agent::Bundle RunningFleet::pack(std::string_view manifest, std::string_view source) const {
    agent::Bundle bundle = Fleet::pack(manifest, source);
    agent::replace_whole(scratch / "agent.agent", agent::Bundle::format.write(bundle));
    return bundle;
}

Finished RunningFleet::run(std::string_view script) const {
    return scratch.run(fmt::format("export WEIR_HOME=$PWD/home\n{}", script));
}

}  // namespace weir::test
