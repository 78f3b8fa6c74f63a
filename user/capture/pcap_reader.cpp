#include "user/capture/pcap_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {

PcapReader::PcapReader(const PacketOrigin& origin, bool swapped)
    : CaptureReader({"record", sizeof(RecordHeader), sizeof(FileHeader)}),
      origin_(origin),
      swapped_(swapped),
      largest_(has_large_packets(origin.link.type) ? max_packet_size : max_snap_length) {}

RecordHeader PcapReader::header_at(const uint8_t* start) const {
    const auto header = load<RecordHeader>(start);
    if (!swapped_) return header;
    return {swap_bytes(header.seconds), swap_bytes(header.fraction), swap_bytes(header.captured),
            swap_bytes(header.length)};
}

size_t PcapReader::record_size(const uint8_t* header) const {
    return sizeof(RecordHeader) + header_at(header).captured;
}

// Each record's place depends on a load from the one before, and that chain is what the loop costs. The members are
// copied to locals because the compiler must assume that the stores change them.
template <bool swapped>
void PcapReader::walk_records(Bytes& bytes, PacketTable& packets) const {
    const auto field = [](const uint8_t* at) { return swapped ? load_big_endian<uint32_t>(at) : load<uint32_t>(at); };
    const uint8_t* const end = bytes.data() + bytes.size();
    const uint32_t snap_length = origin_.snap_length;
    const uint32_t largest = largest_;
    size_t count = packets.count;

    const uint8_t* record = bytes.data();
    while (record + sizeof(RecordHeader) <= end) {
        const uint8_t* const packet = record + sizeof(RecordHeader);
        const uint32_t stored = field(record + offsetof(RecordHeader, captured));
        if (stored > largest || stored > end - packet) break;
        packets.data[count] = packet;
        packets.captured[count] = std::min(stored, snap_length);
        packets.length[count] = field(record + offsetof(RecordHeader, length));
        ++count;
        record = packet + stored;
    }
    packets.count = count;
    bytes = {record, end};
}

void PcapReader::walk(Bytes& bytes, PacketTable& packets) {
    packets.typical = &origin_;
    swapped_ ? walk_records<true>(bytes, packets) : walk_records<false>(bytes, packets);
    if (bytes.size() < sizeof(RecordHeader)) return;
    if (const uint32_t claimed = header_at(bytes.data()).captured; claimed > largest_)
        throw Damage(fmt::format("damaged: the record claims {} bytes, and the most is {}", claimed, largest_));
}

void PcapReader::describe(const PacketTable& packets, std::span<const uint32_t> indices, uint64_t first_number,
                          std::vector<Record>& records) const {
    for (const uint32_t i : indices) {
        const RecordHeader header = header_at(packets.data[i] - sizeof(RecordHeader));
        Record& record = add_record(packets, i, first_number, records);
        record.seconds = header.seconds;
        record.fraction = header.fraction;
        record.origin = &origin_;
    }
}

}  // namespace weir
