// Showing and changing the maps of an attachment.
#pragma once

#include "user/attach/description.hpp"
#include "user/hook/kernel_maps.hpp"
#include "user/run/report.hpp"

namespace weir {

/// Opens the maps of any command's attachment. It borrows the description.
KernelMaps open_maps(const attach::Description& description);

/// It borrows both.
class LiveMaps {
public:
    using Words = std::span<const std::string>;  ///< See `assign`.
    using Write = std::function<void(std::string_view text)>;

    LiveMaps(const attach::Description& description, const KernelMaps& maps) : description_(description), maps_(maps) {}

    /// Those that a report shows: not constants, and not events.
    std::vector<MapIndex> usual() const;
    /// Throws an `Error` that lists the names.
    MapIndex named(std::string_view name) const;

    /// Of a queue or a stack it gives only the next entry, unless it `may_empty` it.
    MapContents contents(MapIndex index, bool may_empty = false) const;
    /// As `weir run --json` has them, under "maps", but in the kernel's order. It holds only a little at a time.
    void write_json(std::span<const MapIndex> indices, bool on_one_line, const Write& write) const;

    /// Without entries, if it has no such key.
    MapContents entry(MapIndex index, Words key) const;
    /// Fields that are not named keep their values, or are zero in a new entry.
    void set(MapIndex index, Words key, Words value) const;
    /// Returns whether it was there.
    bool erase(MapIndex index, Words key) const;

private:
    void for_each(MapIndex index, bool may_empty, const Map::Visitor& visit) const;
    MapContents::Entry entry_of(const MapSpec& spec, Bytes key, Bytes value) const;
    std::vector<uint8_t> key_from(const MapSpec& spec, Words key) const;
    const MapSpec& changeable(MapIndex index) const;

    const attach::Description& description_;
    const KernelMaps& maps_;
};

}  // namespace weir
