#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weir {

/// Zeros that never move, and that take no memory until they are written.
class Pages {
public:
    explicit Pages(size_t size);
    /// For memory that fills from its start. All after the first `small_part` bytes is in huge pages where the system
    /// has them, since a large table otherwise misses the TLB on every look-up.
    Pages(size_t size, size_t small_part);

    template <class Element = uint8_t>
    Element* data() const {
        return reinterpret_cast<Element*>(start_);
    }

private:
    struct Unmap {
        size_t size;
        void operator()(uint8_t* mapping) const;
    };

    std::unique_ptr<uint8_t, Unmap> mapping_;
    uint8_t* start_;
};

}  // namespace weir
