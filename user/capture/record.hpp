#pragma once

#include <cstdint>

#include "vm/base/bytes.hpp"

namespace weir {

enum class Precision : uint8_t { micro, nano };

/// What is true of every packet in a capture.
struct Link {
    int type = 0;  ///< libpcap's DLT_ value.
    Precision precision = Precision::micro;
    bool swapped = false;  ///< Written in the other byte order, which some link headers show.
};

/// A captured packet. It borrows its bytes.
struct Record {
    uint32_t seconds = 0;
    uint32_t fraction = 0;  ///< In the link's precision. A damaged file can hold a second or more here.
    uint32_t length = 0;    ///< On the wire.
    Bytes bytes;
};

}  // namespace weir
