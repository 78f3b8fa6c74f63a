#pragma once

#include <string_view>
#include <vector>

#include "tools/traffic/random.hpp"
#include "vm/base/bytes.hpp"

namespace weir::traffic {

/// Bytes that are written front to back, in network order.
class Buffer {
public:
    Buffer& u8(uint8_t value) { return word(value); }
    Buffer& u16(uint16_t value) { return word(value); }
    Buffer& u32(uint32_t value) { return word(value); }
    Buffer& bytes(Bytes more) { return append(more); }
    Buffer& text(std::string_view more) { return append(more); }

    Buffer& zeros(size_t count) {
        bytes_.resize(size() + count);
        return *this;
    }

    Buffer& noise(size_t count, Random& random) {
        const size_t start = size();
        zeros(count + sizeof(uint64_t));
        for (size_t at = start; at < start + count; at += sizeof(uint64_t)) store(&bytes_[at], random.next());
        bytes_.resize(start + count);
        return *this;
    }

    Buffer& clear() {
        bytes_.clear();
        return *this;
    }

    void set_u16(size_t offset, uint16_t value) { store(&bytes_[offset], swap_bytes(value)); }
    size_t size() const { return bytes_.size(); }
    Bytes view() const { return bytes_; }

private:
    Buffer& word(std::unsigned_integral auto value) {
        zeros(sizeof value);
        store(&bytes_[size() - sizeof value], swap_bytes(value));
        return *this;
    }

    Buffer& append(const auto& more) {
        bytes_.insert(bytes_.end(), more.begin(), more.end());
        return *this;
    }

    std::vector<uint8_t> bytes_;
};

}  // namespace weir::traffic
