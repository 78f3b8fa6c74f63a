#include "vm/jit/lanes/pieces.hpp"

#include <algorithm>
#include <bitset>

#include "vm/program/packet.hpp"

namespace weir::jit {
namespace {

// In vector instructions for each eight packets, roughly.
constexpr unsigned piece_cost = 20;
constexpr unsigned split_field_cost = 3;

/// Covers the fields from left to right, with pieces whose offsets are `phase` more than a multiple of four.
std::vector<uint32_t> cover(std::span<const Field> fields, uint32_t phase) {
    std::bitset<Batch::header_window> wanted;
    for (const Field& field : fields)
        for (uint32_t byte = 0; byte < field.size; ++byte) wanted.set(field.offset + byte);

    std::vector<uint32_t> pieces;
    for (uint32_t byte = 0; byte < wanted.size(); ++byte) {
        if (!wanted[byte] || (!pieces.empty() && byte < pieces.back() + piece_size)) continue;
        const uint32_t aligned = byte - std::min(byte, (byte - phase) % column_size);
        pieces.push_back(std::min(aligned, Batch::header_window - piece_size));
    }
    return pieces;
}

unsigned cost_of(std::span<const uint32_t> pieces, std::span<const Field> fields) {
    const auto is_split = [&](const Field& field) {
        return (field.offset - piece_holding(pieces, field.offset)) % column_size + field.size > column_size;
    };
    return piece_cost * pieces.size() + split_field_cost * std::ranges::count_if(fields, is_split);
}

}  // namespace

std::vector<uint32_t> choose_pieces(std::span<const Field> fields) {
    const std::vector<uint32_t> covers[] = {cover(fields, 0), cover(fields, 1), cover(fields, 2), cover(fields, 3)};
    return std::ranges::min(covers, {}, [&](const auto& pieces) { return cost_of(pieces, fields); });
}

uint32_t piece_holding(std::span<const uint32_t> pieces, uint32_t byte) {
    return *(std::ranges::upper_bound(pieces, byte) - 1);
}

}  // namespace weir::jit
