#pragma once

#include "user/capture/capture_reader.hpp"
#include "user/capture/pcap_format.hpp"

namespace weir {

class PcapReader final : public CaptureReader {
public:
    /// A record that holds more than the origin's snap length is cut to it, as libpcap does.
    PcapReader(const PacketOrigin& origin, bool swapped);

    void walk(Bytes& bytes, PacketTable& packets) override;
    size_t record_size(const uint8_t* header) const override;
    void describe(const PacketTable& packets, std::span<const uint32_t> indices, uint64_t first_number,
                  std::vector<Record>& records) const override;

private:
    template <bool swapped>
    void walk_records(Bytes& bytes, PacketTable& packets) const;
    RecordHeader header_at(const uint8_t* start) const;

    const PacketOrigin& origin_;
    bool swapped_;
    uint32_t largest_;
};

}  // namespace weir
