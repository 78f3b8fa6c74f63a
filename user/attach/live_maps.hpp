// Showing and changing the maps of an attachment.
#pragma once

#include "user/attach/description.hpp"
#include "user/hook/kernel_maps.hpp"
#include "user/run/report.hpp"

namespace weir {

/// Opens the maps of any command's attachment. It borrows the description.
KernelMaps open_maps(const attach::Description& description);

/// It shows only what its audience may see. It borrows the description and the maps.
class LiveMaps {
public:
    using Words = std::span<const std::string>;  ///< See `assign`.
    using Write = std::function<void(std::string_view text)>;

    LiveMaps(const attach::Description& description, const KernelMaps& maps, Audience audience = {})
        : description_(description), maps_(maps), audience_(std::move(audience)) {}

    /// Those that a report shows: not constants, events, weir's own or those withheld.
    std::vector<MapIndex> usual() const;
    /// Throws an `Error` that lists the names.
    MapIndex named(std::string_view name) const;

    bool withholds(const MapSpec& map) const { return description_.oversight.secrecy.withholds(map.name, audience_); }
    std::vector<Withheld> withheld() const { return withheld_from(audience_, description_.oversight.secrecy); }
    /// Throws an `Error` if the map is withheld, as all that reads a map here does.
    void require_sight(const MapSpec& map) const;
    /// Nothing, unless there is a ledger.
    std::optional<Accounts> accounts() const;

    /// Of a queue or a stack it gives only the next entry, unless it `may_empty` it.
    MapContents contents(MapIndex index, bool may_empty = false) const;
    /// As `weir run --json` has them, under "maps", but in the kernel's order. It holds only a little at a time.
    void write_json(std::span<const MapIndex> indices, bool on_one_line, const Write& write) const;

    /// Without entries, if it has no such key.
    MapContents entry(MapIndex index, Words key) const;
    /// Fields that are not named keep their values, or are zero in a new entry.
    void set(MapIndex index, Words key, Words value) const;
    /// Returns whether it was there, or true if the map is withheld.
    bool erase(MapIndex index, Words key) const;

private:
    bool is_listed(MapIndex index) const;
    void for_each(MapIndex index, bool may_empty, const Map::Visitor& visit) const;
    MapContents::Entry entry_of(const MapSpec& spec, Bytes key, Bytes value) const;
    std::vector<uint8_t> key_from(const MapSpec& spec, Words key) const;
    const MapSpec& changeable(MapIndex index) const;

    const attach::Description& description_;
    const KernelMaps& maps_;
    Audience audience_;
};

}  // namespace weir
