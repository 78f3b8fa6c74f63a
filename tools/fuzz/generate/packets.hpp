#pragma once

#include <unistd.h>

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/program/packet.hpp"

namespace weir::fuzz {

/// A frame of awkward bytes, with a whole Ethernet header. Half are so short that a program's checks are just met or
/// just missed, and a few are longer than `data_end` can show.
struct RandomFrame {
    explicit RandomFrame(Random& random);
    Packet packet() const { return {bytes.data(), static_cast<uint32_t>(bytes.size()), length}; }

    Octets bytes;
    uint32_t length;
};

/// Pages that can be used, each between two that cannot.
class GuardedPages {
public:
    static inline const uint32_t size = getpagesize();

    explicit GuardedPages(size_t count);
    GuardedPages(const GuardedPages&) = delete;
    GuardedPages& operator=(const GuardedPages&) = delete;
    ~GuardedPages();

    std::span<uint8_t> operator[](size_t page) const { return {start_ + (2 * page + 1) * size, size}; }

private:
    size_t mapped_;
    uint8_t* start_;
};

/// Generated traffic, with short and cut packets. A page that cannot be read follows each packet directly or, if
/// the batch is padded, follows its header window. So any read that an engine was not promised is a crash.
class GuardedPackets {
public:
    GuardedPackets(size_t count, bool padded);

    /// Keeps no more of it than a page holds.
    void replace(size_t index, const Packet& packet);
    Batch batch() const { return {data_.data(), captured_.data(), length_.data(), data_.size(), padded_}; }

private:
    GuardedPages pages_;
    bool padded_;
    std::vector<const uint8_t*> data_;
    std::vector<uint32_t> captured_;
    std::vector<uint32_t> length_;
};

}  // namespace weir::fuzz
