#pragma once

#include <algorithm>

#include "vm/base/bytes.hpp"

namespace weir::print {

/// Part of a packet, of which perhaps only the start was captured. Decoders reach a packet's bytes through this alone,
/// and what was not captured reads as zero, so one that forgets to ask `has` prints a wrong line and does no worse.
class Slice {
public:
    Slice(Bytes captured, uint32_t length) : data_(captured.data()), captured_(captured.size()), length_(length) {}

    /// As on the wire, or as the enclosing header claims.
    uint32_t length() const { return length_; }
    bool has(size_t count) const { return count <= captured_; }
    bool is_whole() const { return has(length_); }
    Bytes bytes() const { return {data_, captured_}; }
    Bytes bytes(uint32_t offset, uint32_t count) const { return from(offset).first(count).bytes(); }

    Slice from(uint32_t offset) const {
        return {bytes().subspan(std::min(offset, captured_)), length_ - std::min(offset, length_)};
    }
    Slice first(uint32_t length) const { return {bytes().first(std::min(length, captured_)), length}; }

    template <class Value>
    Value read(size_t offset) const {
        return has(offset + sizeof(Value)) ? load<Value>(data_ + offset) : Value{};
    }
    uint8_t u8(size_t offset) const { return read<uint8_t>(offset); }
    uint16_t u16(size_t offset) const { return swap_bytes(read<uint16_t>(offset)); }
    uint32_t u32(size_t offset) const { return swap_bytes(read<uint32_t>(offset)); }
    uint64_t u64(size_t offset) const { return swap_bytes(read<uint64_t>(offset)); }

private:
    const uint8_t* data_;
    uint32_t captured_;
    uint32_t length_;
};

}  // namespace weir::print
