#include "user/agent/wire.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir::agent {
namespace wire {

void Writer::put_bytes(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

void Writer::put_number(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_.push_back(number | 0x80);
    bytes_.push_back(number);
}

Reader::Reader(Bytes bytes, std::string_view place, size_t memory)
    : rest_(bytes), size_(bytes.size()), memory_left_(memory), place_(place) {}

void Reader::require(bool holds, std::string_view cause) const {
    if (!holds) throw Error(place_, fmt::format("it is damaged at byte {}: {}", size_ - rest_.size(), cause));
}

uint64_t Reader::take_number(uint64_t limit) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = take_bytes(1)[0];
        require((shift < 63 || byte == 1) && (shift == 0 || byte != 0), "a number is malformed");
        number |= uint64_t{byte & 0x7fu} << shift;
        if (byte < 0x80) break;
    }
    require(number <= limit, "a number is out of range");
    return number;
}

size_t Reader::take_count(size_t memory_for_each) {
    const uint64_t count = take_number(UINT64_MAX);
    require(count <= rest_.size(), "it is cut short");
    require(count * memory_for_each <= memory_left_, "a list is too long");
    memory_left_ -= count * memory_for_each;
    return count;
}

Bytes Reader::take_bytes(size_t count) {
    require(count <= rest_.size(), "it is cut short");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
}

}  // namespace wire

bool Format::starts(Bytes bytes) const {
    return bytes.size() > magic.size() && std::ranges::equal(bytes.first(magic.size()), bytes_of(magic));
}

Bytes Format::body_of(Bytes bytes, std::string_view place) const {
    if (!starts(bytes)) throw Error(place, fmt::format("it is not {}", what));
    if (const uint8_t found = bytes[magic.size()]; found != version)
        throw Error(place, fmt::format("it is {} of version {}, and this weir reads version {}", what, found, version),
                    found > version ? "upgrade weir" : "");
    return bytes.subspan(magic.size() + 1);
}

}  // namespace weir::agent
