// Under a sanitizer, this also shows that no read leaves the packet and no write leaves the text.
#include "tests/user/capture/print/printing.hpp"
#include "tests/user/capture/print/samples.hpp"
#include "tools/traffic/random.hpp"

namespace weir::test {
namespace {

/// The packet cut at every length, then with a few bytes changed and perhaps cut as well.
std::vector<Captured> damaged(const std::string& packet, traffic::Random& random) {
    constexpr uint8_t telling[] = {0, 1, 2, 4, 6, 8, '\n', '\r', 17, 0x1b, 43, 44, 58, 0x7f, 0x80, 0x9b, 0xc0, 0xff};
    const auto size = static_cast<uint32_t>(packet.size());
    std::vector<Captured> all;
    for (uint32_t cut = 0; cut <= size; ++cut) all.push_back({packet.substr(0, cut), size});
    for (int i = 0; i < 300; ++i) {
        std::string bytes = packet;
        for (uint32_t changes = random.between(1, 4); changes > 0; --changes)
            bytes[random.below(size)] = static_cast<char>(random.percent(50) ? random.pick(telling) : random.next());
        if (random.percent(30)) bytes.resize(random.below(size));
        const uint32_t lengths[] = {size, size, static_cast<uint32_t>(bytes.size()), UINT32_MAX};
        const auto time = static_cast<uint32_t>(i < 10 ? random.next() : 0);
        all.push_back({bytes, random.pick(lengths), time, time});
    }
    return all;
}

void check_damage(std::string_view flags, uint64_t seed) {
    traffic::Random random(seed);
    const bool one_line_each = flags.find_first_of("vxXA") == flags.npos;
    for (const auto* samples : {&samples_like_tcpdump(), &samples_unlike_tcpdump()}) {
        for (const Sample& sample : *samples) {
            const std::vector<Captured> packets = damaged(sample.packet, random);
            const std::string text = print_all({sample.link}, print_options(flags), packets);
            const auto harmless = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; };
            expect(std::ranges::all_of(text, harmless), fmt::format("no control characters from {}", sample.name));
            const auto lines = static_cast<size_t>(std::ranges::count(text, '\n'));
            expect(one_line_each ? lines == packets.size() : lines >= packets.size(),
                   fmt::format("a line for each packet from {}", sample.name));
        }
    }
}

const Suite hostile_suite("print damaged packets", [] {
    Cases cases;
    for (const char* flags :
         {"", "q", "et", "qett", "S#ttt", "vtttt", "evvttttt", "vvv", "x", "xx", "X", "XX", "A", "AA"})
        cases.push_back(
            {fmt::format("under '{}'", flags), [flags, seed = cases.size()] { check_damage(flags, seed); }});
    return cases;
});

}  // namespace
}  // namespace weir::test
