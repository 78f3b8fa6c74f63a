#include "user/capture/pcapng_writer.hpp"

#include <algorithm>
#include <limits>

namespace weir {
namespace {

constexpr size_t composed_size(size_t captured) {
    return pcapng::at::packet + pcapng::padded(captured) + pcapng::trailer_size;
}

}  // namespace

PcapngWriter::PcapngWriter(Output output, const CaptureContents& contents)
    : CaptureWriter(std::move(output)),
      contents_(contents),
      order_{std::ranges::all_of(
          contents.origins, [](const PacketOrigin* origin) { return origin->section && origin->section->swapped; })} {
    const std::vector<uint8_t> joined = joined_section(contents);
    const FileSection* const only = present_.size() == 1 ? *present_.begin() : nullptr;
    append(only && only->swapped == order_.swapped ? only->block : joined);
    for (const PacketOrigin* origin : contents.origins) number_of(*origin);
}

/// It has every section's comments, each once. A section for which there is no room starts its own later.
std::vector<uint8_t> PcapngWriter::joined_section(const CaptureContents& contents) {
    pcapng::BlockBuilder block(pcapng::section_block, order_);
    block.add(pcapng::byte_order_magic).add(uint16_t{1}).add(uint16_t{0}).add(std::numeric_limits<uint64_t>::max());
    block.add({pcapng::option::application, bytes_of("weir")});
    std::set<std::vector<uint8_t>> comments;
    for (const PacketOrigin* origin : contents.origins) {
        const FileSection* const section = origin->section;
        if (!section || block.size() + section->block.size() > pcapng::max_block_size) continue;
        if (!present_.insert(section).second) continue;
        for (const auto option : pcapng::options_of(section->block, pcapng::at::section_options, {section->swapped}))
            if (option.code == pcapng::option::comment &&
                comments.emplace(option.value.begin(), option.value.end()).second)
                block.add(option);
    }
    return block.finish();
}

std::vector<uint8_t> PcapngWriter::description_of(const PacketOrigin& origin) const {
    constexpr uint8_t nanoseconds[] = {9};
    pcapng::BlockBuilder block(pcapng::interface_block, order_);
    block.add(static_cast<uint16_t>(origin.stored_type)).add(uint16_t{0}).add(origin.snap_length);
    if (!origin.name.empty()) block.add({pcapng::option::name, bytes_of(origin.name)});
    if (origin.link.precision == Precision::nano) block.add({pcapng::option::time_resolution, nanoseconds});
    return block.finish();
}

uint8_t* PcapngWriter::copy(Bytes block, const FileSection& section) {
    const std::span<uint8_t> own = append(block);
    if (section.swapped != order_.swapped) pcapng::reverse_order(own, {section.swapped});
    return own.data();
}

uint32_t PcapngWriter::number_of(const PacketOrigin& origin) {
    if (latest_.first == &origin) return latest_.second;
    const auto [entry, is_new] = numbers_.try_emplace(&origin, numbers_.size());
    if (is_new && origin.section) copy(origin.block, *origin.section);
    if (is_new && !origin.section) append(description_of(origin));
    latest_ = *entry;
    return latest_.second;
}

Bytes PcapngWriter::block_to_copy(const Record& record) const {
    if (!record.block) return {};
    const pcapng::Order order{record.origin->link.swapped};
    if (order.get(record.block) == pcapng::simple_packet_block) {
        const auto entry = numbers_.find(record.origin);
        if (entry == numbers_.end() || entry->second != 0) return {};
    }
    return {record.block, order.get(record.block + pcapng::at::size)};
}

void PcapngWriter::compose(const Record& record, const PacketOrigin& origin, uint32_t number) {
    const Precision precision = origin.link.precision;
    const uint64_t ticks =
        record.seconds * fractions_a_second(precision) + in_precision(record.fraction, contents_.precision, precision);
    const auto captured = static_cast<uint32_t>(record.bytes.size());
    const auto size = static_cast<uint32_t>(composed_size(captured));
    if (size > pcapng::max_block_size) refuse(record, "is too large for pcapng", "give -w a name ending in .pcap");

    uint8_t* const block = append(size);
    for (uint8_t* field = block;
         const uint32_t word : {uint32_t{pcapng::packet_block}, size, number, static_cast<uint32_t>(ticks >> 32),
                                static_cast<uint32_t>(ticks), captured, record.length})
        order_.put(std::exchange(field, field + sizeof word), word);
    uint8_t* const trailer = block + size - pcapng::trailer_size;
    std::fill(std::copy_n(record.bytes.data(), captured, block + pcapng::at::packet), trailer, 0);
    order_.put(trailer, size);
}

void PcapngWriter::take(std::span<const Record> records) {
    for (const Record& record : records) {
        check_order(record, order_.swapped);
        const PacketOrigin& origin = record.origin ? *record.origin : *contents_.origins.front();
        const uint32_t number = number_of(origin);
        const Bytes original = block_to_copy(record);
        if (original.empty()) {
            compose(record, origin, number);
            continue;
        }
        uint8_t* const block = copy(original, *origin.section);
        const uint32_t type = order_.get(block);
        static_assert(Origins::max_entries <= 1 << 16);
        if (type == pcapng::old_packet_block) order_.put(block + pcapng::at::interface, static_cast<uint16_t>(number));
        if (type == pcapng::packet_block) order_.put(block + pcapng::at::interface, number);
    }
}

void PcapngWriter::keep(const BlockNote& note) {
    switch (note.kind) {
    case BlockNote::Kind::section:
        if (present_.contains(note.section)) return;
        append(note.section->block);
        order_ = {note.section->swapped};
        present_ = {note.section};
        numbers_.clear();
        latest_ = {};
        return;
    case BlockNote::Kind::interface: number_of(*note.origin); return;
    case BlockNote::Kind::statistics: {
        const uint32_t number = number_of(*note.origin);
        return order_.put(copy(note.block, *note.section) + pcapng::at::interface, number);
    }
    case BlockNote::Kind::other: copy(note.block, *note.section); return;
    }
}

size_t PcapngWriter::size_of(const Record& record) const {
    const Bytes original = block_to_copy(record);
    const size_t size = original.empty() ? composed_size(record.bytes.size()) : original.size();
    if (!record.origin || numbers_.contains(record.origin)) return size;
    return size + (record.origin->section ? record.origin->block.size() : description_of(*record.origin).size());
}

}  // namespace weir
