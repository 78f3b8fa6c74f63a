// pcapng files in memory, made without the code under test.
#pragma once

#include <string>

#include "tests/user/cli/dump/pcap_file.hpp"

namespace weir::test {

/// Each function returns a piece of a file, in one byte order.
struct Blocks {
    static constexpr uint16_t ethernet = 1, raw_ip = 101;
    static constexpr uint64_t start = 1'700'000'000'000'000;  ///< In microseconds.

    bool big_endian = false;

    template <class... Word>
    std::string words(Word... word) const {
        std::string bytes;
        const auto add = [&](auto one) {
            if (big_endian) one = swap_bytes(one);
            bytes.append(reinterpret_cast<const char*>(&one), sizeof one);
        };
        (add(word), ...);
        return bytes;
    }
    static std::string padded(std::string bytes) { return bytes.append(-bytes.size() % 4, '\0'); }

    std::string block(uint32_t type, const std::string& body) const {
        const auto size = static_cast<uint32_t>(12 + padded(body).size());
        return words(type, size) + padded(body) + words(size);
    }
    std::string option(uint16_t code, const std::string& value) const {
        return words(code, static_cast<uint16_t>(value.size())) + padded(value);
    }
    std::string comment(const std::string& text) const { return option(1, text); }
    std::string resolution(uint8_t code) const { return option(9, words(code)); }

    std::string section(const std::string& options = "", uint16_t version = 1) const {
        return block(0x0a0d0d0a, words(0x1a2b3c4dU, version, uint16_t{0}, ~uint64_t{0}) + options);
    }
    std::string interface(uint16_t type = ethernet, const std::string& options = "", uint32_t snap_length = 0) const {
        return block(1, words(type, uint16_t{0}, snap_length) + options);
    }
    std::string packet(uint32_t interface, uint64_t ticks, const std::string& frame,
                       const std::string& options = "") const {
        return block(6, words(interface) + timed(ticks, frame) + options);
    }
    std::string old_packet(uint16_t interface, uint64_t ticks, const std::string& frame) const {
        return block(2, words(interface, uint16_t{7}) + timed(ticks, frame));
    }
    std::string simple_packet(const std::string& frame, uint32_t length) const {
        return block(3, words(length) + frame);
    }
    std::string statistics(uint32_t interface) const {
        return block(5, words(interface, 1U, 2U) + option(2, words(3U, 4U)) + option(4, words(uint64_t{5})));
    }

private:
    /// As in `pcap_of`, it was four bytes longer on the wire.
    std::string timed(uint64_t ticks, const std::string& frame) const {
        const auto size = static_cast<uint32_t>(frame.size());
        return words(static_cast<uint32_t>(ticks >> 32), static_cast<uint32_t>(ticks), size, size + 4) + padded(frame);
    }
};

/// A UDP datagram to `port`, over IPv4.
inline std::string raw_datagram(uint16_t port) {
    const Blocks network{true};
    return network.words(0x4500001cU, 0U, 0x40110000U, 0xc0000201U, 0xc0000202U, uint16_t{9}, port, 0x00080000U);
}

inline std::string ethernet_datagram(uint16_t port) {
    return std::string(12, '\2') + std::string("\x08\0", 2) + raw_datagram(port);
}

}  // namespace weir::test
