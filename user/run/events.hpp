// What programs send through ring buffers and perf event arrays.
#pragma once

#include <map>

#include "user/object/object.hpp"
#include "vm/base/bytes.hpp"

namespace weir {

struct ValueFormat;

struct Event {
    uint64_t packet;  ///< From 1.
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
    EventTypes(const Object& object, std::span<const std::string> named);

    Event decode(uint64_t packet, const MapSpec& map, Bytes bytes) const;

private:
    const Types* types_;
    std::map<std::string, uint32_t, std::less<>> by_map_;
};

/// Whether it is a ring buffer or a perf event array.
bool carries_events(const MapSpec& map);

}  // namespace weir
