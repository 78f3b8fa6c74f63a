// The layout of a pcap file (draft-ietf-opsawg-pcap): one file header, then a record header before each packet.
#pragma once

#include <cstdint>

#include "user/capture/record.hpp"

namespace weir {

constexpr uint32_t micro_magic = 0xa1b2c3d4;
constexpr uint32_t nano_magic = 0xa1b23c4d;

constexpr uint32_t magic_of(Precision precision) { return precision == Precision::nano ? nano_magic : micro_magic; }

/// In either byte order.
inline bool has_magic(Bytes start, uint32_t magic) {
    return start.size() >= sizeof magic &&
           (load<uint32_t>(start.data()) == magic || load_big_endian<uint32_t>(start.data()) == magic);
}

struct FileHeader {
    uint32_t magic = micro_magic;
    uint16_t major_version = 2;
    uint16_t minor_version = 4;
    uint32_t reserved[2] = {};
    uint32_t snap_length = 0;
    uint32_t link_type = 0;  ///< A LINKTYPE_ value, which for a few links is not the DLT_ value.
};
static_assert(sizeof(FileHeader) == 24);

struct RecordHeader {
    uint32_t seconds;
    uint32_t fraction;
    uint32_t captured;
    uint32_t length;
};
static_assert(sizeof(RecordHeader) == 16);

}  // namespace weir
