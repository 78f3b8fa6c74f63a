// Printing packets with weir's printer and with tcpdump. The shared tests use this too, so it is all inline.
#pragma once

#include <pcap/dlt.h>

#include <algorithm>
#include <sstream>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "user/capture/print/printer.hpp"

namespace weir::test {

struct Captured {
    std::string bytes;
    uint32_t length = bytes.size();
    uint32_t seconds = 0;
    uint32_t fraction = 0;
};

/// From tcpdump's one-letter flags, such as "tvv".
inline PrintOptions print_options(std::string_view flags) {
    const auto count = [&](char flag) { return static_cast<int>(std::ranges::count(flags, flag)); };
    return {count('t'),     count('v'),     count('x'),     count('X'),    count('A'),
            count('q') > 0, count('e') > 0, count('S') > 0, count('#') > 0};
}

/// Each packet is printed from an allocation of its exact size, where a sanitizer sees any read beyond it.
inline std::string print_all(const Link& link, const PrintOptions& options, const std::vector<Captured>& packets) {
    Printer printer(link, options);
    for (uint64_t number = 0; const Captured& packet : packets) {
        const std::vector<uint8_t> bytes(packet.bytes.begin(), packet.bytes.end());
        printer.print({packet.seconds, packet.fraction, packet.length, bytes}, ++number);
    }
    return std::string(printer.text());
}

/// `arguments` follow `tcpdump -nn`, and `environment` comes before it.
inline std::string tcpdump_all(const Link& link, std::string_view arguments, const std::vector<Captured>& packets,
                               std::string_view environment = "") {
    std::string file;
    const auto append = [&](std::initializer_list<uint32_t> words) {
        file.append(reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint32_t));
    };
    append({link.precision == Precision::nano ? 0xa1b23c4d : 0xa1b2c3d4, 0x00040002, 0, 0, 262144,
            static_cast<uint32_t>(link.type)});
    for (const Captured& packet : packets) {
        append({packet.seconds, packet.fraction, static_cast<uint32_t>(packet.bytes.size()), packet.length});
        file += packet.bytes;
    }
    const Scratch scratch;
    scratch.write("in.pcap", file);
    const Finished tcpdump = scratch.run(fmt::format("{} tcpdump -nn {} -r - < in.pcap", environment, arguments));
    expect(tcpdump.status == 0, "tcpdump to succeed, but: " + tcpdump.err);
    return tcpdump.out;
}

/// Reports the first line that differs.
inline void expect_same_lines(const std::string& actual, const std::string& expected, std::string_view what) {
    if (actual == expected) return;
    std::istringstream left(actual), right(expected);
    for (std::string line, wanted; std::getline(left, line) && std::getline(right, wanted);)
        expect_equal(line, wanted, fmt::format("a line of {}", what));
    fail_test(fmt::format("{} has {} characters but should have {}", what, actual.size(), expected.size()));
}

}  // namespace weir::test
