#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "vm/base/error.hpp"

namespace weir {

/// Zeros that never move, and that take no memory until they are written.
class Pages {
public:
    explicit Pages(size_t size)
        : size_(std::max<size_t>(size, 1)),
          start_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
        if (start_ == MAP_FAILED) throw system_error("reserving memory for a map", errno, "lower its max_entries");
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(start_, size_); }

    template <class Element = uint8_t>
    Element* data() const {
        return static_cast<Element*>(start_);
    }

private:
    size_t size_;
    void* start_;
};

}  // namespace weir
