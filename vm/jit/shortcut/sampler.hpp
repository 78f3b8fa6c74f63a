// A few of the packets that a filter meets, from which its shortcut learns which tests nearly always go one way.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "vm/program/packet.hpp"

namespace weir::jit {

struct Sample {
    static Sample of(const Packet& packet) {
        Sample sample{packet.captured, packet.length, {}};
        std::copy_n(packet.data, std::min(packet.captured, Batch::header_window), sample.header.begin());
        return sample;
    }

    uint32_t captured;
    uint32_t length;
    std::array<uint8_t, Batch::header_window> header;
};

/// Any number of threads may offer packets at once.
class Sampler {
public:
    /// Returns all the samples to the one caller who completes them, and nothing to any other.
    std::vector<Sample> offer(const Packet& packet) {
        const uint64_t number = offered_.fetch_add(1, std::memory_order_relaxed);
        if (number % spacing != 0 || number / spacing >= count) return {};
        samples_[number / spacing] = Sample::of(packet);
        if (++taken_ < count) return {};
        const std::unique_ptr<Sample[]> all = std::move(samples_);
        return {all.get(), all.get() + count};
    }

private:
    /// A shortcut takes about as long to make as the product of these, in packets, takes without one. The spacing is a
    /// prime, so that traffic with a rhythm is still seen from all sides.
    static constexpr uint64_t count = 128, spacing = 79;

    std::atomic<uint64_t> offered_ = 0, taken_ = 0;
    std::unique_ptr<Sample[]> samples_ = std::make_unique_for_overwrite<Sample[]>(count);
};

}  // namespace weir::jit
