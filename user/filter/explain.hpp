#pragma once

#include "user/filter/logic/meaning.hpp"

namespace weir {

inline Packet packet_of(const Record& record) {
    return {record.bytes.data(), static_cast<uint32_t>(record.bytes.size()), record.length};
}

namespace filter {

/// What the packet's headers hold, and how each part of the expression fares, in lines. Every answer comes from
/// running the code that the filter is made of, so the two cannot disagree.
std::string explain(const Parsed& parsed, const Source& source, const Packet& packet);

}  // namespace filter
}  // namespace weir
