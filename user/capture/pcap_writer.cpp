#include "user/capture/pcap_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr std::string_view use_pcapng = "give -w a name ending in .pcapng";

/// A pcapng file may bring interfaces that keep more than those that are known.
uint32_t snap_length_for(const CaptureContents& contents) {
    uint32_t snap_length = contents.has_pcapng() ? max_snap_length : 0;
    for (const PacketOrigin* origin : contents.origins) snap_length = std::max(snap_length, origin->snap_length);
    return snap_length;
}

}  // namespace

PcapWriter::PcapWriter(Output output, const FileHeader& header, Precision source_precision)
    : CaptureWriter(std::move(output)), header_(header), source_precision_(source_precision) {
    flush();
}

PcapWriter::PcapWriter(Output output, const CaptureContents& contents, Precision precision)
    : CaptureWriter(std::move(output)),
      header_{.magic = magic_of(precision),
              .snap_length = snap_length_for(contents),
              .link_type = contents.origins.front()->stored_type},
      source_precision_(contents.precision),
      has_one_link_(contents.link_types().size() == 1) {}

void PcapWriter::begin(uint32_t stored_type) {
    if (std::exchange(has_begun_, true)) return;
    header_.link_type = stored_type;
    store(append(sizeof header_), header_);
    largest_ = header_.snap_length;
}

void PcapWriter::admit(const Record& record) {
    const PacketOrigin& origin = *record.origin;
    begin(origin.stored_type);
    if (origin.stored_type != header_.link_type) {
        const PacketOrigin own{.stored_type = header_.link_type};
        refuse(record,
               fmt::format("is {}, and this pcap file can hold only {}", describe_link_type(origin.link.type),
                           describe_link_type(link_of(*own.open_handle()).type)),
               use_pcapng);
    }
    if (!has_large_packets(origin.link.type)) largest_ = std::min(largest_, max_snap_length);
    admitted_ = &origin;
}

void PcapWriter::take(std::span<const Record> records) {
    const Precision precision = header_.magic == nano_magic ? Precision::nano : Precision::micro;
    for (const Record& record : records) {
        if (!record.origin)
            begin(header_.link_type);
        else if (record.origin != admitted_)
            admit(record);
        if (record.block) {
            check_order(record, false);
            if (record.bytes.size() > largest_) refuse(record, "is too large for pcap", use_pcapng);
        }
        const auto captured = static_cast<uint32_t>(std::min<size_t>(record.bytes.size(), largest_));
        uint8_t* const start = append(sizeof(RecordHeader) + captured);
        store(start, RecordHeader{record.seconds, in_precision(record.fraction, source_precision_, precision), captured,
                                  record.length});
        std::copy_n(record.bytes.data(), captured, start + sizeof(RecordHeader));
    }
}

size_t PcapWriter::size_of(const Record& record) const {
    return (has_begun_ ? 0 : sizeof header_) + sizeof(RecordHeader) + record.bytes.size();
}

void PcapWriter::flush() {
    if (has_one_link_) begin(header_.link_type);
    CaptureWriter::flush();
}

void PcapWriter::close() {
    begin(header_.link_type);
    CaptureWriter::close();
}

}  // namespace weir
