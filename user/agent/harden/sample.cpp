#include "user/agent/harden/sample.hpp"

#include <algorithm>

#include "user/capture/capture_file.hpp"
#include "user/run/frames.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::harden {
namespace {

/// Where the headers are, and so all that most programs read.
constexpr size_t header_bytes = 96;

void damage(SamplePacket& packet, Dice& dice) {
    const auto headers = std::span(packet.frame).first(std::min(packet.frame.size(), header_bytes));
    if (headers.size() < 2) return;
    uint8_t* const word = &headers[2 * dice.below(headers.size() / 2)];
    switch (dice.below(6)) {
    case 0: return store<uint16_t>(word, 0);
    case 1: return store<uint16_t>(word, UINT16_MAX);
    case 2: return store<uint16_t>(word, dice.word());
    case 3: return dice.flip_a_bit(headers);
    case 4: return packet.frame.resize(dice.below(headers.size()));
    default: packet.frame.resize(packet.length = dice.below(headers.size()));
    }
}

Sample part_of(const Sample& sample, size_t count, Dice& dice) {
    const auto first = sample.begin() + dice.below(sample.size() - count + 1);
    return {first, first + count};
}

}  // namespace

Sample read_sample(Input& capture, size_t max_packets) {
    const Stop stop;
    CaptureFile file(capture, stop);
    file.contents().owner->filter_with([&](const PacketOrigin& origin) {
        Frames::rebuilds(origin.link.type, capture.name());
        return nullptr;
    });
    Frames frames(file.contents().first_link());
    ChunkedStream chunks = file.chunks([] {});
    Sample sample;
    while (Chunk* const chunk = sample.size() < max_packets ? chunks.next() : nullptr) {
        const Batch batch = frames.convert(chunk->all_records());
        for (size_t i = 0; i < batch.count && sample.size() < max_packets; ++i)
            sample.push_back(
                {{batch.data[i], batch.data[i] + batch.captured[i]}, batch.length[i], frames.times_ns()[i]});
    }
    if (sample.empty()) throw Error(capture.name(), "it has no packets", "give a capture of the agent's usual traffic");
    return sample;
}

Sample other_traffic(const Sample& sample, Dice& dice) {
    constexpr size_t most_repeats = 300;
    const bool is_long = dice.percent(4);
    Sample traffic =
        part_of(sample, dice.magnitude(is_long ? sample.size() : std::min<size_t>(sample.size(), 4)), dice);
    if (dice.percent(70))
        for (SamplePacket& packet : traffic)
            for (uint64_t times = dice.magnitude(4); times > 0; --times) damage(packet, dice);
    if (dice.percent(25))
        for (uint64_t times = dice.magnitude(most_repeats); times > 0; --times)
            traffic.push_back(SamplePacket(dice.pick(traffic)));
    if (dice.percent(25))
        for (size_t i = 1; i < traffic.size(); ++i) std::swap(traffic[i], traffic[dice.below(i + 1)]);
    if (dice.percent(25))
        for (uint64_t delay = 0; SamplePacket & packet : traffic) packet.time_ns += delay += dice.magnitude(1ULL << 36);
    return traffic;
}

}  // namespace weir::agent::harden
