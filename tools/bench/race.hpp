// Timing code in this process, over packets in memory.
#pragma once

#include <functional>

#include "tools/bench/report.hpp"
#include "tools/bench/timing.hpp"
#include "tools/traffic/traffic.hpp"
#include "vm/program/packet.hpp"
#include "vm/runtime/map.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::bench {

/// Packets laid out as in a capture file, and described in advance in the form that each contender wants.
class Workload {
public:
    static constexpr size_t packet_count = 131'072;

    explicit Workload(const traffic::Options& options = {});

    Batch batch(bool padded = true) const {
        return {data_.data(), captured_.data(), length_.data(), packet_count, padded};
    }
    const uint64_t* times_ns() const { return times_ns_.data(); }

    void run_singly(const auto& filter, uint32_t* verdicts) const {
        for (const Packet& packet : packets_) *verdicts++ = filter.run(packet);
    }

private:
    std::vector<uint8_t> file_;
    std::vector<const uint8_t*> data_;
    std::vector<uint32_t> captured_;
    std::vector<uint32_t> length_;
    std::vector<uint64_t> times_ns_;
    std::vector<Packet> packets_;
};

/// Something that gives `Workload::packet_count` verdicts.
struct Contender {
    using Run = std::function<void(uint32_t* verdicts)>;

    static constexpr int most_rounds = 7;

    Run run;  ///< Empty if it cannot run here.
    Figure nanoseconds;
    int rounds = most_rounds;  ///< Fewer for one that is slow and has no target.
    /// No program returns this, so a verdict that is never written shows as a mismatch.
    std::vector<uint32_t> verdicts = std::vector<uint32_t>(Workload::packet_count, INT32_MAX);

    size_t disagreements(const Contender& reference) const;
};

/// Runs the program on weir's JIT, over the whole workload. By default its maps are new ones.
Contender::Run jit_run(const Verified& program, const Workload& workload, std::shared_ptr<MapStore> maps = {});

/// Gives each its time for a packet, and returns those times. They take turns, so that a slow spell of the machine does
/// not fall on one alone.
std::vector<Figure> race(std::vector<Contender>& contenders);

}  // namespace weir::bench
