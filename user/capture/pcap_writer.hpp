#pragma once

#include "user/capture/capture_writer.hpp"
#include "user/capture/pcap_format.hpp"

namespace weir {

/// Writes a pcap file in this machine's byte order. A packet that the file cannot hold is an `Error`.
class PcapWriter final : public CaptureWriter {
public:
    /// Records come with times in `source_precision`, and are written in the header's.
    PcapWriter(Output output, const FileHeader& header, Precision source_precision);
    /// The file gets the link type of its first packet, so a filter may pick one link out of several.
    PcapWriter(Output output, const CaptureContents& contents, Precision precision);

    void take(std::span<const Record> records) override;
    void flush() override;
    void close() override;
    size_t size_of(const Record& record) const override;

private:
    void begin(uint32_t stored_type);
    void admit(const Record& record);

    FileHeader header_;
    Precision source_precision_;
    bool has_one_link_ = true;  ///< As far as is known.
    bool has_begun_ = false;
    uint32_t largest_ = 0;  ///< Of the packets that readers will take whole.
    const PacketOrigin* admitted_ = nullptr;
};

}  // namespace weir
