#pragma once

#include <cerrno>

#include "vm/runtime/map.hpp"
#include "vm/runtime/maps/pages.hpp"
#include "vm/runtime/options.hpp"

namespace weir {

/// A ring buffer whose reader never lags. It takes a record as soon as that and all before it are committed, so the
/// ring is empty between packets and need never wrap.
class Ring final : public Map {
public:
    Ring(const MapSpec& spec, MapIndex index);

    /// Zeros, or null if there is no room.
    uint8_t* reserve(uint64_t size);
    void commit(uint8_t* record, bool discard, const RunOptions& options);
    /// Drops whatever has not been read, as after a run that was stopped.
    void clear();
    static MapIndex owner_of(const uint8_t* record);

    uint64_t consumer_position() const { return start_ + consumed_; }
    uint64_t producer_position() const { return start_ + reserved_; }

    void for_each(const Visitor&) override {}
    int update(const uint8_t*, const uint8_t*, uint64_t) override { return -EINVAL; }
    int remove(const uint8_t*) override { return -EINVAL; }

private:
    MapIndex index_;
    Pages bytes_;
    uint64_t start_ = 0;  ///< The position that the first of `bytes_` stands for.
    size_t consumed_ = 0;
    size_t reserved_ = 0;
};

}  // namespace weir
