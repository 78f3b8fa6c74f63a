#include "vm/runtime/maps/ring.hpp"

#include <linux/bpf.h>

namespace weir {
namespace {

/// As large as the kernel's, so that the same records fit.
struct Header {
    uint32_t size : 30;
    bool discarded : 1;
    bool busy : 1;
    MapIndex owner;
};
static_assert(sizeof(Header) == BPF_RINGBUF_HDR_SZ);

constexpr uint64_t max_record_size = UINT32_MAX / 4;

}  // namespace

Ring::Ring(const MapSpec& spec, MapIndex index)
    : Map(spec, [](Map&, const uint8_t*) -> uint8_t* { return nullptr; }), index_(index), bytes_(spec.max_entries) {}

uint8_t* Ring::reserve(uint64_t size) {
    if (size > max_record_size || reserved_ + sizeof(Header) + padded(size) >= spec().max_entries) return nullptr;
    uint8_t* const record = bytes_.data() + reserved_ + sizeof(Header);
    store(record - sizeof(Header), Header{static_cast<uint32_t>(size), false, true, index_});
    std::memset(record, 0, size);
    reserved_ += sizeof(Header) + padded(size);
    return record;
}

void Ring::commit(uint8_t* record, bool discard, const RunOptions& options) {
    store(record - sizeof(Header), Header{load<Header>(record - sizeof(Header)).size, discard, false, index_});
    while (consumed_ < reserved_) {
        const uint8_t* const next = bytes_.data() + consumed_;
        const auto header = load<Header>(next);
        if (header.busy) return;
        consumed_ += sizeof(Header) + padded(header.size);
        if (!header.discarded && options.on_event) options.on_event(spec(), {next + sizeof(Header), header.size});
    }
    clear();
}

void Ring::clear() {
    start_ += reserved_;
    consumed_ = reserved_ = 0;
}

MapIndex Ring::owner_of(const uint8_t* record) { return load<Header>(record - sizeof(Header)).owner; }

}  // namespace weir
