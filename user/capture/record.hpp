#pragma once

#include <cstdint>

#include "vm/base/bytes.hpp"

namespace weir {

enum class Precision : uint8_t { micro, nano };

constexpr uint64_t fractions_a_second(Precision precision) {
    return precision == Precision::nano ? 1'000'000'000 : 1'000'000;
}

constexpr uint32_t in_precision(uint32_t fraction, Precision from, Precision to) {
    return from == to ? fraction : from == Precision::nano ? fraction / 1000 : fraction * 1000;
}

/// What is true of every packet from one interface.
struct Link {
    int type = 0;  ///< libpcap's DLT_ value.
    Precision precision = Precision::micro;
    bool swapped = false;  ///< Written in the other byte order, which some link headers show.

    bool operator==(const Link&) const = default;
};

struct PacketOrigin;

/// A captured packet. It borrows its bytes.
struct Record {
    uint32_t seconds = 0;
    uint32_t fraction = 0;  ///< In the capture's precision. A damaged file can hold a second or more here.
    uint32_t length = 0;    ///< On the wire.
    Bytes bytes;

    // Only a packet from a file has these.
    uint64_t number = 0;                   ///< Its place in the input, from 1.
    const PacketOrigin* origin = nullptr;  ///< The interface that captured it.
    const uint8_t* block = nullptr;        ///< The pcapng block that holds it, if one does.
};

}  // namespace weir
