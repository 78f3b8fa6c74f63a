#include "tools/fuzz/generate/numbers.hpp"

#include <algorithm>

namespace weir::fuzz {

uint64_t awkward_number(Random& random) {
    constexpr unsigned powers[] = {5, 6, 7, 8, 15, 16, 31, 32, 63};
    const uint64_t nudge = random.below(5) - uint64_t{2};
    switch (random.below(5)) {
    case 0: return nudge;
    case 1: return random.below(70);
    case 2: return (uint64_t{1} << random.pick(powers)) + nudge;
    case 3: return nudge - (uint64_t{1} << random.pick(powers));
    default: {
        const uint64_t noise = random.next();
        return noise >> random.below(64);
    }
    }
}

void fill_awkwardly(std::span<uint8_t> bytes, Random& random) {
    const unsigned usual = random.below(6);
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
        uint64_t word = random.next();
        switch (random.percent(80) ? usual : random.below(6)) {
        case 0: word = 0; break;
        case 1: word = ~uint64_t{0}; break;
        case 2: word &= 0x0707'0707'0707'0707; break;
        case 3: word = awkward_number(random); break;
        default: break;
        }
        std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
    }
}

}  // namespace weir::fuzz
