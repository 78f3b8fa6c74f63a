#pragma once

#include <cstdint>
#include <memory>

namespace weir {

/// Uninitialised memory to read a file into.
///
/// The kernel copies from the page cache with `rep movsb`, which on AMD cores is several times slower when the target
/// is just past the source within its page, as it is with malloc's alignment. So each byte goes to the place in a page
/// that it has in the file.
class ReadBuffer {
public:
    explicit ReadBuffer(size_t size) : pages_(std::make_unique_for_overwrite<Page[]>(size / sizeof(Page) + 2)) {}

    /// The start of `size` bytes, for those from this offset of the file on.
    uint8_t* place_for(uint64_t offset) const {
        return reinterpret_cast<uint8_t*>(pages_.get()) + offset % sizeof(Page);
    }

private:
    struct alignas(4096) Page {
        uint8_t bytes[4096];
    };

    std::unique_ptr<Page[]> pages_;
};

}  // namespace weir
