// The traffic that an agent is rehearsed on.
#pragma once

#include <random>

#include "user/agent/wire.hpp"
#include "user/capture/input.hpp"

namespace weir::agent::harden {

/// The standard distributions differ between libraries, and a seed has to mean the same everywhere.
class Dice {
public:
    /// Each `stream` of one seed is unrelated to the others.
    Dice(uint64_t seed, uint64_t stream) : engine_(std::mt19937_64(seed)() + stream) {}

    uint64_t word() { return engine_(); }
    uint64_t below(uint64_t limit) { return word() % limit; }
    bool percent(unsigned chance) { return below(100) < chance; }
    /// From 1 to `most`, with each order of magnitude as likely as another.
    uint64_t magnitude(uint64_t most) { return 1 + below(std::max<uint64_t>(most >> below(std::bit_width(most)), 1)); }
    const auto& pick(const auto& choices) { return choices[below(std::size(choices))]; }
    void flip_a_bit(std::span<uint8_t> bytes) {
        const uint64_t bit = below(8 * bytes.size());
        bytes[bit / 8] ^= 1U << bit % 8;
    }

private:
    std::mt19937_64 engine_;
};

struct SamplePacket {
    Blob frame;
    uint32_t length = 0;
    uint64_t time_ns = 0;
};

using Sample = std::vector<SamplePacket>;

/// Its first packets, as Ethernet frames. Throws an `Error` if it has none.
Sample read_sample(Input& capture, size_t max_packets);

/// Traffic that an honest host might see instead: a part of the sample, reordered, repeated, cut or damaged. Most are
/// very short, since a relation that holds only on average fails soonest there.
Sample other_traffic(const Sample& sample, Dice& dice);

}  // namespace weir::agent::harden
