#pragma once

#include "user/capture/descriptor.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

/// An object's maps, in the kernel. None is pinned, so they last only as long as this or a program that uses them.
class KernelMaps {
public:
    /// Creates the maps, copies `contents` into them and freezes the constant ones. Per-CPU values go to `cpu` alone.
    /// Program arrays stay empty, since their programs can be loaded only afterwards. It borrows the specs.
    KernelMaps(const MapStore& contents, unsigned cpu);

    const Maps& specs() const { return specs_; }
    /// By `MapIndex`, as a program's `fd_array`.
    std::span<const int> descriptors() const { return numbers_; }

    /// Puts a loaded program in a program array, or a map in a map of maps.
    void set_member(MapIndex outer, Bytes key, int descriptor) const;
    /// Per-CPU values are summed, as 64-bit words. A queue or a stack can be read only by emptying it.
    void for_each(MapIndex index, const Map::Visitor& visit) const;

private:
    void create(MapIndex index);
    void fill(MapIndex index, const MapStore& contents, unsigned cpu) const;
    void update(MapIndex index, Bytes key, const void* value) const;

    const Maps& specs_;
    std::vector<Descriptor> owned_;
    std::vector<int> numbers_;
};

}  // namespace weir
