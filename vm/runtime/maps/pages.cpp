#include "vm/runtime/maps/pages.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr size_t huge_page_size = 2 << 20;

uint8_t* map_zeros(size_t size) {
    void* const start = mmap(nullptr, std::max<size_t>(size, 1), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw system_error("reserving memory for a map", errno, "lower its max_entries");
    return static_cast<uint8_t*>(start);
}

}  // namespace

Pages::Pages(size_t size) : mapping_(map_zeros(size), Unmap{size}), start_(mapping_.get()) {}

Pages::Pages(size_t size, size_t small_part) : Pages(size > small_part ? size + 2 * huge_page_size : size) {
    if (size <= small_part) return;
    start_ += -reinterpret_cast<uintptr_t>(start_ + small_part) % huge_page_size;
    // Only advice, so a refusal does not matter.
    madvise(start_ + small_part, (size - small_part + huge_page_size - 1) & -huge_page_size, MADV_HUGEPAGE);
}

void Pages::Unmap::operator()(uint8_t* mapping) const { munmap(mapping, std::max<size_t>(size, 1)); }

}  // namespace weir
