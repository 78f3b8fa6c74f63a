#include "user/capture/stream.hpp"

#include <algorithm>
#include <array>

namespace weir {

size_t Stream::read(std::span<uint8_t> into) {
    if (held() == 0) return fetch(into);
    const size_t size = std::min(into.size(), held());
    std::copy_n(&ahead_[taken_], size, into.data());
    skip(size);
    return size;
}

Bytes Stream::peek(size_t size) {
    for (std::array<uint8_t, 4096> part; held() < size;) {
        const size_t added = fetch(part);
        if (added == 0) break;
        ahead_.insert(ahead_.end(), part.begin(), part.begin() + added);
    }
    return Bytes(ahead_).subspan(taken_, std::min(size, held()));
}

size_t PlainStream::fetch(std::span<uint8_t> into) {
    if (before_waiting_ && input_.is_idle()) before_waiting_();
    const size_t size = input_.read(into, stop_);
    if (stop_.requested()) throw Stopped();
    if (size == 0) input_.check_not_shrunk(offset_);
    offset_ += size;
    return size;
}

}  // namespace weir
