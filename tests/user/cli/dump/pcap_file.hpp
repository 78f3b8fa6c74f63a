// pcap files in memory, made and read without the code under test.
#pragma once

#include <string>
#include <vector>

#include "tests/support/test.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::test {

using Frames = std::vector<std::string>;

constexpr size_t file_header_size = 24;
constexpr size_t record_header_size = 16;

inline Frames generated_frames(size_t count, const traffic::Options& options = {.flows = 300}) {
    traffic::Generator generator(options);
    Frames frames;
    while (frames.size() < count) {
        const Bytes bytes = generator.next().bytes;
        frames.emplace_back(bytes.begin(), bytes.end());
    }
    return frames;
}

struct Layout {
    uint32_t magic = 0xa1b2c3d4;
    bool big_endian = false;
    uint16_t minor_version = 4;
    uint32_t snap_length = 262'144;
    uint32_t link_type = 1;
    size_t record_padding = 0;  ///< After each record's header.
};

/// Every packet was four bytes longer on the wire, so that mixing up the two lengths shows.
inline std::string pcap_of(const Frames& frames, const Layout& layout = {}) {
    std::string file;
    const auto put = [&](auto word) {
        if (layout.big_endian) word = swap_bytes(word);
        file.append(reinterpret_cast<const char*>(&word), sizeof word);
    };
    put(layout.magic);
    put(uint16_t{2});
    put(layout.minor_version);
    put(uint64_t{0});
    put(layout.snap_length);
    put(layout.link_type);
    for (uint32_t i = 0; i < frames.size(); ++i) {
        const auto captured = static_cast<uint32_t>(frames[i].size());
        const bool length_first = layout.minor_version < 3;
        put(1'700'000'000 + i / 100);
        put(i % 100 * 9'973);
        put(length_first ? captured + 4 : captured);
        put(length_first ? captured : captured + 4);
        file.append(layout.record_padding, '\0').append(frames[i]);
    }
    return file;
}

/// Fails the test unless `file` is in this machine's byte order and ends with a whole record.
inline Frames frames_of(std::string_view file) {
    expect(file.size() >= file_header_size, "a whole file header");
    Frames frames;
    for (file.remove_prefix(file_header_size); !file.empty();) {
        expect(file.size() >= record_header_size, "a whole record header");
        const auto captured = load<uint32_t>(reinterpret_cast<const uint8_t*>(file.data()) + 8);
        expect(file.size() >= record_header_size + captured, "a whole record");
        frames.emplace_back(file.substr(record_header_size, captured));
        file.remove_prefix(record_header_size + captured);
    }
    return frames;
}

}  // namespace weir::test
