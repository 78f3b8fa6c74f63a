#pragma once

#include "user/capture/delivery.hpp"
#include "user/capture/libpcap.hpp"
#include "user/capture/output.hpp"
#include "user/capture/pcap_format.hpp"

namespace weir {

/// The header of a file for the packets of `source`. Throws an `Error` if no file can hold its link type.
FileHeader file_header_for(pcap& source, uint32_t snap_length, Precision precision);

/// Writes a pcap file in this machine's byte order. It ends with a whole record, even after the disk has filled.
class PcapWriter final : public Sink {
public:
    /// Records come with times in `source_precision`, and are written in the header's.
    PcapWriter(Output output, const FileHeader& header, Precision source_precision);

    void take(std::span<const Record> records) override;
    void flush() override;
    void close() override;

private:
    uint32_t converted(uint32_t fraction) const;
    /// How much of the buffer's first `size` bytes is whole records.
    size_t whole_records_in(size_t size) const;

    Output output_;
    Precision source_precision_;
    bool converts_;
    uint32_t snap_length_;
    std::unique_ptr<uint8_t[]> buffer_;
    size_t filled_ = 0;
};

}  // namespace weir
