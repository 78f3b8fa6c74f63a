#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "user/capture/delivery.hpp"
#include "user/capture/libpcap.hpp"
#include "user/capture/pcap_format.hpp"
#include "user/capture/selector.hpp"
#include "vm/base/error.hpp"

namespace weir {

struct RecordFormat {
    bool swapped;
    uint32_t snap_length;  ///< A record that holds more is cut to this, as libpcap does.
};

/// A piece of a pcap file on its way through the filter: fill it, `walk` it, `select` from it and `deliver` it.
/// Packets stay where they were read. Offsets are the file's.
class Chunk {
public:
    /// With its records, it stays in a core's own cache from the read until the delivery.
    static constexpr size_t usual_size = 256 << 10;

    explicit Chunk(RecordFormat format);

    /// Empties it, for the bytes from `offset` on.
    void restart_at(uint64_t offset);
    /// Empties it of all but the bytes from `next_record()` on.
    void keep_remainder();

    /// Where the next `size` bytes go. There is room for `usual_size` and the largest record.
    std::span<uint8_t> space(size_t size) { return {&bytes_[filled_], size}; }
    void add(size_t size) { filled_ += size; }
    uint64_t end() const { return offset_ + filled_; }

    /// Takes in the whole records from `offset` on. Throws an `Error` at one that is damaged, and keeps those before.
    void walk(uint64_t offset, std::string_view file_name);
    /// Where the walk ended.
    uint64_t next_record() const { return offset_ + walked_; }
    /// How many more bytes the next record needs, or its header if that is not whole.
    size_t missing() const { return next_record() + next_record_size() - end(); }
    /// To be called where the input ends. Throws an `Error` if that is inside a record.
    void check_not_truncated(std::string_view file_name) const;

    /// Without a filter, it selects them all.
    void select(const Selector* filter, const Delivery& delivery);
    void deliver(Delivery& delivery, uint64_t& packets_before);

private:
    static constexpr size_t capacity = usual_size + sizeof(RecordHeader) + max_snap_length;
    static constexpr size_t max_records = capacity / sizeof(RecordHeader);

    template <bool swapped>
    void walk_records();
    size_t select_with(const Selector& filter);
    RecordHeader header_at(const uint8_t* start) const;
    bool has_next_header() const { return walked_ + sizeof(RecordHeader) <= filled_; }
    size_t next_record_size() const;

    /// Sized for the worst case and left uninitialised, so that only the pages in use cost anything.
    template <class Element>
    using Array = std::unique_ptr<Element[]>;

    /// The kernel copies from the page cache with `rep movsb`, which on AMD cores is several times slower when the
    /// target is just past the source within its page, as it is with malloc's alignment.
    struct alignas(4096) Buffer {
        uint8_t bytes[capacity + Batch::header_window];
    };

    RecordFormat format_;
    std::unique_ptr<Buffer> buffer_;
    uint8_t* bytes_ = buffer_->bytes;
    uint64_t offset_ = 0;
    size_t filled_ = 0;
    size_t walked_ = 0;

    Array<const uint8_t*> data_;
    Array<uint32_t> captured_;
    Array<uint32_t> length_;
    Array<uint32_t> verdicts_;
    size_t count_ = 0;

    size_t selected_ = 0;
    std::vector<Record> selection_;  ///< Left empty if they are only counted.
};

}  // namespace weir
