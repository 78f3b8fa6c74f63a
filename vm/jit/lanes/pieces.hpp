// Which parts of the headers to load.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weir::jit {

/// Headers are loaded in pieces of this many bytes, and transposed into columns: one word of every packet.
constexpr uint32_t piece_size = 16;
constexpr uint32_t column_size = 4;

struct Field {
    uint32_t offset;
    uint32_t size;
};

/// The offsets, in order, of few pieces that between them cover the fields and lie within the header window.
std::vector<uint32_t> choose_pieces(std::span<const Field> fields);

/// The piece to take a byte of one of the fields from.
uint32_t piece_holding(std::span<const uint32_t> pieces, uint32_t byte);

}  // namespace weir::jit
