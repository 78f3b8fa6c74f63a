// The packets that are learnt from, in memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "user/learn/layers.hpp"

namespace weir::learn {

/// How far into a payload a learnt expression may look.
constexpr uint32_t payload_window = 32;

/// A packet, cut after the last byte that a learnt expression could read.
struct Head {
    const uint8_t* data;
    uint32_t kept;
    uint32_t length;  ///< On the wire.
    Layers layers;
    uint8_t link;
};

/// Places in `Packets`, from 0 and in order.
using Indices = std::vector<uint32_t>;
/// A 0 or a 1 for each packet.
using Marks = std::vector<uint8_t>;

class Packets {
public:
    static constexpr size_t max_packets = 20'000'000;
    static constexpr size_t max_bytes = size_t{2} << 30;
    static constexpr size_t max_links = 64;

    /// Appends a capture's packets. Throws an `Error` if it is damaged, has none, or has no link with IP.
    void read(const std::string& path);
    void add(const Link& link, const Record& record);

    uint32_t size() const { return heads_.size(); }
    const Head& operator[](uint32_t index) const { return heads_[index]; }

    // Of the links that can carry IP.
    bool are_all_ethernet() const;
    bool may_all_have_tags() const;

    /// Compiles the expression and runs it, as `weir dump` does.
    Marks select(const std::string& expression) const;

private:
    struct KnownLink {
        Link link;
        LayerFinder finder;
    };

    uint8_t number_of(const Link& link);
    const uint8_t* keep(Bytes bytes);

    std::vector<KnownLink> links_;
    std::vector<Head> heads_;
    std::vector<std::unique_ptr<uint8_t[]>> blocks_;
    std::span<uint8_t> room_;  ///< In the last block.
    size_t bytes_ = 0;
};

/// At most `count` of them, in order: one from each of that many equal stretches, so that no rhythm in the traffic can
/// bias the choice.
Indices spread_over(const Indices& all, size_t count);

/// Those below `count` for which `holds`.
Indices indices_where(uint32_t count, const auto& holds) {
    Indices indices;
    for (uint32_t i = 0; i < count; ++i)
        if (holds(i)) indices.push_back(i);
    return indices;
}

}  // namespace weir::learn
