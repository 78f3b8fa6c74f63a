// What expressions mean, stated a second time in plain C++ that shares nothing with user/filter.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/traffic/shapes.hpp"

namespace weir::test {

/// An Ethernet frame, taken apart as far as its bytes go.
struct Dissected {
    explicit Dissected(std::string frame_bytes);

    /// Nothing, if the bytes are not all there.
    std::optional<uint32_t> number_at(std::optional<size_t> start, size_t offset, size_t size) const;

    std::string bytes;
    std::vector<std::optional<uint32_t>> tags;
    std::optional<uint32_t> type, protocol;
    std::optional<size_t> network, transport;
    std::vector<uint32_t> extension_headers;

private:
    void pass_extension_headers();
};

struct Query {
    std::string text;
    std::function<bool(const Dissected&)> holds;
};

/// About the frames of `traffic::random_shape`. Without `sees_link`, it tests neither tags nor the link header.
Query random_query(traffic::Random& random, bool sees_link = true);

/// Frames of every shape within the limits. `cut_percent` of them end early.
std::vector<std::string> shaped_frames(size_t count, uint32_t cut_percent = 0);

}  // namespace weir::test
