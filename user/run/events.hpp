// What programs send through ring buffers and perf event arrays.
#pragma once

#include <map>

#include "user/hook/kernel_map.hpp"
#include "user/object/object.hpp"
#include "vm/base/bytes.hpp"

namespace weir {

struct ValueFormat;

struct Event {
    uint64_t packet;  ///< From 1, or 0 at a live hook, where packets have no numbers.
    const MapSpec* map;
    uint32_t type;  ///< Of `value`, or 0.
    std::vector<uint8_t> value;
    std::vector<uint8_t> rest;  ///< What follows its type's bytes, which is usually part of the packet.

    ValueFormat format(const Types* types) const;
    /// Such as `hellos: {port=443}`.
    std::string to_text(const Types* types) const;
};

/// An event's type is the one that the user names, or else its map's `value`, or else, if the object has only one such
/// map, the struct that a global pointer keeps in its BTF.
class EventTypes {
public:
    /// Each of `named` is MAP=TYPE. Throws an `Error` if the object lacks either.
    EventTypes(const Maps& maps, const Types* types, std::span<const std::string> named);

    Event decode(uint64_t packet, const MapSpec& map, Bytes bytes) const;

private:
    const Types* types_;
    std::map<std::string, uint32_t, std::less<>> by_map_;
};

}  // namespace weir
