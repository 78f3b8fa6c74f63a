#include "user/capture/chunk.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "vm/base/error.hpp"

namespace weir {
namespace {

void run_filter(const Selector* filter, const PacketTable& packets, uint32_t* verdicts) {
    if (filter)
        filter->run(Batch{packets.data, packets.captured, packets.length, packets.count, true}, verdicts);
    else
        std::fill_n(verdicts, packets.count, 1);
}

}  // namespace

Chunk::Chunk(CaptureReader& reader, std::string_view file_name)
    : reader_(reader),
      file_name_(file_name),
      packets_(std::make_unique_for_overwrite<PacketTable>()),
      verdicts_(std::make_unique_for_overwrite<uint32_t[]>(PacketTable::capacity)) {
    grow_to(2 * usual_size);
}

void Chunk::grow_to(size_t capacity) {
    uint8_t* const larger = buffers_.emplace_back(capacity + Batch::header_window).place_for(offset_);
    std::copy_n(bytes_, filled_, larger);
    bytes_ = larger;
    capacity_ = capacity;
}

std::span<uint8_t> Chunk::space(size_t size) {
    if (filled_ + size > capacity_) grow_to(std::max(filled_ + size, 2 * capacity_));
    return {&bytes_[filled_], size};
}

void Chunk::restart_at(uint64_t offset) {
    buffers_.erase(buffers_.begin(), buffers_.end() - 1);
    bytes_ = buffers_.back().place_for(offset);
    offset_ = offset;
    filled_ = walked_ = packets_->count = 0;
    packets_->notes.clear();
}

void Chunk::keep_remainder() {
    const Bytes remainder(&bytes_[walked_], &bytes_[filled_]);
    restart_at(next_record());
    if (remainder.data() != bytes_) std::memmove(bytes_, remainder.data(), remainder.size());
    add(remainder.size());
}

size_t Chunk::next_record_size() const {
    return has_next_header() ? reader_.record_size(&bytes_[walked_]) : reader_.layout().header_size;
}

void Chunk::fail(std::string_view cause) const {
    throw Error(fmt::format("{}: offset {}", file_name_, next_record()), cause, "every packet before it was read");
}

void Chunk::walk(uint64_t offset) {
    walked_ = offset - offset_;
    if (walked_ >= filled_) return;
    Bytes rest(&bytes_[walked_], &bytes_[filled_]);
    try {
        reader_.walk(rest, *packets_);
        walked_ = filled_ - rest.size();
    } catch (const Damage& damage) {
        walked_ = filled_ - rest.size();
        fail(damage.what());
    }
}

void Chunk::check_not_truncated() const {
    if (walked_ >= filled_) return;
    fail(fmt::format("truncated: the last {}{} has {} of its {} bytes", reader_.layout().unit,
                     has_next_header() ? "" : "'s header", filled_ - walked_, next_record_size()));
}

void Chunk::number_after(uint64_t& packets_before) {
    first_number_ = packets_before + 1;
    packets_before += packets_->count;
}

/// Each round gathers the packets of one filter into a batch.
void Chunk::judge_each_link() {
    if (!of_one_link_) of_one_link_ = std::make_unique_for_overwrite<PacketTable>();
    const PacketTable& all = *packets_;
    PacketTable& some = *of_one_link_;
    std::vector<uint32_t> left(all.count), taken(all.count), verdicts(all.count);
    std::iota(left.begin(), left.end(), 0);
    while (!left.empty()) {
        const Selector* const filter = all.origin[left.front()]->filter;
        size_t count = 0;
        size_t others = 0;
        for (const uint32_t i : left) {  // Without a branch, as links may alternate at random.
            const bool is_taken = all.origin[i]->filter == filter;
            taken[count] = left[others] = i;
            count += is_taken;
            others += !is_taken;
        }
        left.resize(others);
        some.count = count;
        for (size_t k = 0; k < count; ++k) {
            some.data[k] = all.data[taken[k]];
            some.captured[k] = all.captured[taken[k]];
            some.length[k] = all.length[taken[k]];
        }
        run_filter(filter, some, verdicts.data());
        for (size_t k = 0; k < count; ++k) verdicts_[taken[k]] = verdicts[k];
    }
}

std::span<const uint32_t> Chunk::judge() {
    if (packets_->count == 0) return {};
    if (packets_->typical)
        run_filter(packets_->typical->filter, *packets_, verdicts_.get());
    else
        judge_each_link();
    return {verdicts_.get(), packets_->count};
}

void Chunk::select(const Delivery& delivery) {
    const size_t count = judge().size();

    // The selected packets' indices replace the verdicts. A branch here would be mispredicted as often as a filter's.
    uint32_t* const verdicts = verdicts_.get();
    size_t selected = 0;
    for (uint32_t i = 0; i < count; ++i) {
        const bool is_selected = verdicts[i] != 0;
        verdicts[selected] = i;
        selected += is_selected;
    }
    selected_ = selected;
    selection_.clear();
    if (!delivery.only_counts()) reader_.describe(*packets_, {verdicts, selected}, first_number_, selection_);
}

std::span<const Record> Chunk::all_records() {
    std::vector<uint32_t> indices(packets_->count);
    std::iota(indices.begin(), indices.end(), 0);
    selection_.clear();
    reader_.describe(*packets_, indices, first_number_, selection_);
    return selection_;
}

void Chunk::deliver(Delivery& delivery) const {
    if (delivery.only_counts()) {
        delivery.count(selected_);
        return;
    }
    std::span<const Record> rest = selection_;
    for (const BlockNote& note : notes()) {
        const auto after = std::ranges::lower_bound(rest, first_number_ + note.position, {}, &Record::number);
        delivery.take({rest.begin(), after});
        delivery.keep(note);
        rest = {after, rest.end()};
    }
    delivery.take(rest);
}

}  // namespace weir
