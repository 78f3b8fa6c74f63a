#pragma once

#include <optional>

#include "user/capture/capture_reader.hpp"
#include "user/capture/pcapng_format.hpp"
#include "user/capture/stream.hpp"

namespace weir {

/// Its records have nanoseconds, whatever their interfaces' clocks count in.
class PcapngReader final : public CaptureReader {
public:
    explicit PcapngReader(Origins& origins);

    /// The interfaces that are described before the first packet, or that have come when `input` falls silent. It only
    /// peeks at `stream`.
    static std::vector<const PacketOrigin*> survey(Stream& stream, const Input& input, Origins& origins);

    void walk(Bytes& bytes, PacketTable& packets) override;
    size_t record_size(const uint8_t* header) const override;
    void describe(const PacketTable& packets, std::span<const uint32_t> indices, uint64_t first_number,
                  std::vector<Record>& records) const override;

private:
    template <bool swapped>
    void walk_usual_packets(Bytes& bytes, PacketTable& packets) const;

    pcapng::Order order_at(const uint8_t* header) const;
    /// The block at the start of `bytes`, or nothing if it is not whole. Throws `Damage` if its sizes are wrong.
    Bytes whole_block(Bytes bytes) const;
    void take_packet(Bytes block, PacketTable& packets) const;
    /// Nothing, for a block that a copy leaves out.
    std::optional<BlockNote> take_other(Bytes block);
    void start_section(Bytes block);
    void add_interface(Bytes block);
    const PacketOrigin& interface(uint32_t index) const;

    Origins& origins_;
    const FileSection* section_ = nullptr;
    pcapng::Order order_;
    std::vector<const PacketOrigin*> interfaces_;  ///< Of this section.
    const PacketOrigin* first_interface_ = nullptr;
    bool links_differ_ = false;  ///< In the file so far.
};

}  // namespace weir
