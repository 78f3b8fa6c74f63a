#pragma once

#include "vm/runtime/map.hpp"

namespace weir {

class Types;

unsigned possible_cpus();

/// Reads and writes one map in the kernel, while programs may be using it. It borrows all that it is given.
class KernelMap {
public:
    /// `types` may be null. Per-CPU values are then summed as 64-bit words, and otherwise field by field.
    KernelMap(const MapSpec& spec, int descriptor, const Types* types = nullptr);

    const MapSpec& spec() const { return spec_; }

    /// A queue's key is empty: these peek, push and pop. A member of a map is read as the kernel's id for it.
    std::optional<std::vector<uint8_t>> get(Bytes key) const;
    /// A per-CPU value goes to `cpu` and the others get zeros, so that it reads back as it was written.
    void set(Bytes key, Bytes value, unsigned cpu = 0) const;
    /// Returns whether it was there. An array's entry becomes zeros.
    bool erase(Bytes key) const;
    /// A queue or a stack can be read only by emptying it.
    void for_each(const Map::Visitor& visit) const;

private:
    struct Counter {
        uint32_t offset;
        uint32_t size;
    };

    void find_counters(const Types& types, uint32_t type, uint32_t offset);
    /// Leaves the sum in the first CPU's place.
    Bytes sum(uint8_t* copies) const;
    bool found(int result) const;
    void read_in_batches(const Map::Visitor& visit) const;
    void read_singly(const Map::Visitor& visit) const;

    const MapSpec& spec_;
    int descriptor_;
    unsigned copies_;                ///< Of each value, as `bpf()` passes it.
    size_t stride_;                  ///< Between those.
    std::vector<Counter> counters_;  ///< The parts of a value that add up.
};

}  // namespace weir
