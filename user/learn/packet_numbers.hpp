#pragma once

#include <string_view>
#include <vector>

#include "user/learn/packets.hpp"

namespace weir::learn {

/// A list such as "3,17,22-30", of packets that are numbered from 1.
class PacketNumbers {
public:
    static constexpr size_t max_count = 10'000;

    /// Spaces may stand for commas. Throws an `Error` that names `option` if the list is malformed or too long.
    PacketNumbers(std::string_view option, std::string_view list);

    /// In order, and each once. Throws an `Error` if one is past the end of a capture of that many packets.
    const Indices& indices(uint32_t packets) const;

private:
    std::string option_;
    Indices indices_;
};

}  // namespace weir::learn
