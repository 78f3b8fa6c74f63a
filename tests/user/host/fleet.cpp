#include "tests/user/host/fleet.hpp"

#include <fmt/core.h>

#include "tools/traffic/buffer.hpp"
#include "user/agent/files.hpp"

namespace weir::test {
namespace {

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

process::Deployment deployed(const Fleet& fleet, const Scratch& scratch) {
    fleet.write_to(scratch);
    return {std::filesystem::canonical("/proc/self/exe").parent_path() / "weir-agent", scratch / ""};
}

}  // namespace

RunningFleet::RunningFleet(const std::vector<std::string>& enrolled)
    : Fleet(enrolled), deployment_(deployed(*this, scratch)) {
    agent::replace_whole(scratch / "in.pcap", udp_capture(packets).view());
    for (const auto& [name, key] : hosts) configure(name, {});
}

void RunningFleet::start_all() {
    process::Words names;
    for (const auto& [name, key] : hosts) names.push_back(name);
    deployment_.start(names);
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
