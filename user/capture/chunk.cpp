#include "user/capture/chunk.hpp"

#include <fmt/core.h>

#include <numeric>

namespace weir {

Chunk::Chunk(RecordFormat format)
    : format_(format),
      buffer_(std::make_unique_for_overwrite<Buffer>()),
      data_(std::make_unique_for_overwrite<const uint8_t*[]>(max_records)),
      captured_(std::make_unique_for_overwrite<uint32_t[]>(max_records)),
      length_(std::make_unique_for_overwrite<uint32_t[]>(max_records)),
      verdicts_(std::make_unique_for_overwrite<uint32_t[]>(max_records)) {}

void Chunk::restart_at(uint64_t offset) {
    offset_ = offset;
    filled_ = walked_ = count_ = 0;
}

void Chunk::keep_remainder() {
    const size_t remainder = filled_ - walked_;
    if (walked_ > 0) std::memmove(bytes_, &bytes_[walked_], remainder);
    restart_at(next_record());
    add(remainder);
}

RecordHeader Chunk::header_at(const uint8_t* start) const {
    const auto header = load<RecordHeader>(start);
    if (!format_.swapped) return header;
    return {swap_bytes(header.seconds), swap_bytes(header.fraction), swap_bytes(header.captured),
            swap_bytes(header.length)};
}

size_t Chunk::next_record_size() const {
    return sizeof(RecordHeader) + (has_next_header() ? header_at(&bytes_[walked_]).captured : 0);
}

// Each record's place depends on a load from the one before, and that chain is what the loop costs. The members are
// copied to locals because the compiler must assume that the stores change them.
template <bool swapped>
void Chunk::walk_records() {
    const auto field = [](const uint8_t* at) { return swapped ? load_big_endian<uint32_t>(at) : load<uint32_t>(at); };
    const uint8_t* const end = &bytes_[filled_];
    const uint32_t snap_length = format_.snap_length;
    const uint8_t** const data = data_.get();
    uint32_t* const captured = captured_.get();
    uint32_t* const length = length_.get();
    size_t count = count_;

    const uint8_t* record = &bytes_[walked_];
    while (record + sizeof(RecordHeader) <= end) {
        const uint8_t* const packet = record + sizeof(RecordHeader);
        const uint32_t stored = field(record + offsetof(RecordHeader, captured));
        if (stored > max_snap_length || stored > end - packet) break;
        data[count] = packet;
        captured[count] = std::min(stored, snap_length);
        length[count] = field(record + offsetof(RecordHeader, length));
        ++count;
        record = packet + stored;
    }
    count_ = count;
    walked_ = record - bytes_;
}

void Chunk::walk(uint64_t offset, std::string_view file_name) {
    walked_ = offset - offset_;
    format_.swapped ? walk_records<true>() : walk_records<false>();
    if (const size_t claimed = next_record_size() - sizeof(RecordHeader); claimed > max_snap_length)
        throw Error(fmt::format("{}: offset {}", file_name, next_record()),
                    fmt::format("damaged: the record claims {} bytes, and the most is {}", claimed, max_snap_length),
                    "every packet before it was read");
}

void Chunk::check_not_truncated(std::string_view file_name) const {
    if (walked_ >= filled_) return;
    throw Error(fmt::format("{}: offset {}", file_name, next_record()),
                fmt::format("truncated: the last record{} has {} of its {} bytes", has_next_header() ? "" : "'s header",
                            filled_ - walked_, next_record_size()),
                "every packet before it was read");
}

size_t Chunk::select_with(const Selector& filter) {
    uint32_t* const verdicts = verdicts_.get();
    const size_t count = count_;
    filter.run(Batch{data_.get(), captured_.get(), length_.get(), count, true}, verdicts);

    // The selected packets' indices replace the verdicts. A branch here would be mispredicted as often as a filter's.
    size_t selected = 0;
    for (uint32_t i = 0; i < count; ++i) {
        const bool is_selected = verdicts[i] != 0;
        verdicts[selected] = i;
        selected += is_selected;
    }
    return selected;
}

void Chunk::select(const Selector* filter, const Delivery& delivery) {
    selected_ = filter ? select_with(*filter) : count_;
    if (delivery.only_counts()) return;
    if (!filter) std::iota(&verdicts_[0], &verdicts_[count_], 0);

    selection_.clear();
    for (const uint32_t i : std::span(verdicts_.get(), selected_)) {
        const RecordHeader header = header_at(data_[i] - sizeof(RecordHeader));
        selection_.push_back({header.seconds, header.fraction, header.length, {data_[i], captured_[i]}, i + 1});
    }
}

void Chunk::deliver(Delivery& delivery, uint64_t& packets_before) {
    for (Record& record : selection_) record.number += packets_before;
    packets_before += count_;
    if (delivery.only_counts())
        delivery.count(selected_);
    else
        delivery.take(selection_);
}

}  // namespace weir
