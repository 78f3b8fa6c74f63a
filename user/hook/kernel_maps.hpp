#pragma once

#include "user/capture/descriptor.hpp"
#include "user/hook/kernel_map.hpp"

namespace weir {

class KernelProgram;

struct MapOptions {
    unsigned cpu = 0;              ///< Gets the per-CPU values.
    const Types* types = nullptr;  ///< The object's, so that other tools can show the entries.
    /// Gives a map that exists already, to be used instead of a new one, or else an empty descriptor.
    std::function<Descriptor(const MapSpec&)> existing = [](const MapSpec&) { return Descriptor(); };
};

/// An object's maps, in the kernel. They last as long as this or a program that uses them. It borrows specs and types.
class KernelMaps {
public:
    /// Creates the maps, copies `contents` into the new ones and freezes the constant ones. `specs` starts with those
    /// of `contents`. Program arrays stay empty, since their programs can be loaded only afterwards.
    KernelMaps(const Maps& specs, const MapStore& contents, const MapOptions& options);
    KernelMaps(const MapStore& contents, unsigned cpu) : KernelMaps(contents.specs(), contents, {cpu}) {}
    /// Takes over maps that exist, one for each spec.
    KernelMaps(const Maps& specs, std::vector<Descriptor> maps, const Types* types);

    const Maps& specs() const { return specs_; }
    const Types* types() const { return types_; }
    /// By `MapIndex`, as a program's `fd_array`.
    std::span<const int> descriptors() const { return numbers_; }
    KernelMap operator[](MapIndex index) const { return {specs_[index], numbers_[index], types_}; }
    void for_each(MapIndex index, const Map::Visitor& visit) const { (*this)[index].for_each(visit); }

    /// Puts a loaded program in a program array, or a map in a map of maps.
    void set_member(MapIndex outer, Bytes key, int descriptor) const;
    /// Puts in those of `programs` that `contents` names.
    void fill_program_arrays(const MapStore& contents, std::span<const KernelProgram> programs) const;
    /// Adds the entries of one map of `contents`, but not an array's zeros.
    void fill(MapIndex index, const MapStore& contents, unsigned cpu = 0) const;

private:
    Descriptor create(const MapSpec& map, const Descriptor& object_types) const;

    const Maps& specs_;
    const Types* types_;
    std::vector<Descriptor> owned_;
    std::vector<int> numbers_;
};

}  // namespace weir
