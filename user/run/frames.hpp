#pragma once

#include <string_view>
#include <vector>

#include "user/capture/record.hpp"
#include "vm/program/packet.hpp"

namespace weir {

/// Turns a capture's records into the Ethernet frames that hooks expect. On a link that carries IP under another
/// header or none, that header is replaced with an Ethernet one whose addresses are zero.
class Frames {
public:
    /// `link` gives the precision of all records, and the type of those without an origin.
    explicit Frames(Link link);

    /// Whether this link's packets get another header. Throws an `Error` that names `file` if they cannot.
    static bool rebuilds(int link_type, std::string_view file);

    /// Their links must have passed `rebuilds`. The batch lasts until the next call, and no longer than the records.
    Batch convert(std::span<const Record> records);
    const uint64_t* times_ns() const { return times_ns_.data(); }

    struct OtherLink;

private:
    int link_type_of(const Record& record) const;
    void rebuild(std::span<const Record> records);

    int link_type_;
    uint64_t nanoseconds_in_a_tick_;
    std::vector<const uint8_t*> data_;
    std::vector<uint32_t> captured_;
    std::vector<uint32_t> length_;
    std::vector<uint64_t> times_ns_;
    std::vector<uint8_t> rebuilt_;
};

}  // namespace weir
