#include "tools/bench/wire.hpp"

#include <sched.h>

#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

constexpr const char* sender = "sender";

}  // namespace

Wire::Wire(const Workshop& workshop) : workshop_(workshop) {
    if (unshare(CLONE_NEWNET) != 0) throw system_error("making a network namespace");
    workshop.run({"ip", "link", "add", sender, "type", "veth", "peer", "name", receiver});
    for (const char* end : {sender, receiver}) {
        // With no address, the kernel sends nothing of its own.
        workshop.run({"ip", "link", "set", end, "addrgenmode", "none"});
        workshop.run({"ip", "link", "set", end, "up"});
    }
}

double Wire::replay(const std::string& capture, int loops) const {
    const std::string report = workshop_.run({"tcpreplay", "--topspeed", "--preload-pcap", "--no-flow-stats", "--loop",
                                              std::to_string(loops), "--intf1", sender, capture});
    const size_t unit = report.find(" pps");
    if (unit == report.npos) throw Error("tcpreplay", "gave no rate");
    return std::stod(report.substr(report.rfind(' ', unit - 1)));
}

}  // namespace weir::bench
