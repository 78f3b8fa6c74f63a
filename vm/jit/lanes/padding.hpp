// Stands in for the packets of a batch that are shorter than what lanes read.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "vm/program/packet.hpp"

namespace weir::jit {

class Padding {
public:
    /// No more than lanes prefetch ahead, so that the bytes to copy have arrived.
    static constexpr size_t most_packets = 64;

    /// The batch's pointers, but with `reach` bytes readable at each. They last until the next call.
    const uint8_t* const* apply(const Batch batch, uint32_t reach) {
        std::copy_n(batch.data, batch.count, data_.data());
        std::array<uint32_t, most_packets> short_ones;
        size_t count = 0;
#pragma GCC unroll 8
        for (uint32_t i = 0; i < batch.count; ++i) {
            short_ones[count] = i;
            count += batch.captured[i] < reach;
        }
        for (size_t n = 0; n < count; ++n) {
            const size_t i = short_ones[n];
            copy(batch.data[i], batch.captured[i], copies_[n].data());
            data_[i] = copies_[n].data();
        }
        return data_.data();
    }

private:
    /// In pieces that overlap, since the branches of a general copy would be mispredicted.
    static void copy(const uint8_t* from, uint32_t size, uint8_t* to) {
        constexpr uint32_t piece = 32;
        if (size < piece) [[unlikely]] {
            std::copy_n(from, size, to);
            return;
        }
#pragma GCC unroll 4
        for (uint32_t start = 0; start < Batch::header_window; start += piece) {
            const uint32_t at = std::min(start, size - piece);
            std::memcpy(to + at, from + at, piece);
        }
    }

    std::array<const uint8_t*, most_packets> data_;
    alignas(64) std::array<std::array<uint8_t, Batch::header_window>, most_packets> copies_;
};

}  // namespace weir::jit
