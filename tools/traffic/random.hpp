#pragma once

#include <cstdint>
#include <iterator>

namespace weir::traffic {

/// SplitMix64. The standard distributions differ between libraries, and a seed has to mean the same everywhere.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t word = state_ += 0x9e3779b97f4a7c15;
        word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
        word = (word ^ word >> 27) * 0x94d049bb133111eb;
        return word ^ word >> 31;
    }

    uint32_t below(uint32_t limit) { return (next() >> 32) * limit >> 32; }
    uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
    /// As `below`, but small numbers are much the likeliest, as popular servers are.
    uint32_t skewed_below(uint32_t limit) { return below(below(below(limit) + 1) + 1); }
    bool percent(uint32_t chance) { return below(100) < chance; }

    const auto& pick(const auto& choices) { return choices[below(std::size(choices))]; }

private:
    uint64_t state_;
};

}  // namespace weir::traffic
