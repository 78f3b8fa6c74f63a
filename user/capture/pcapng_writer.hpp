#pragma once

#include <set>
#include <unordered_map>

#include "user/capture/capture_writer.hpp"
#include "user/capture/pcapng_format.hpp"

namespace weir {

/// Writes a pcapng file. A block that was read is copied with all its options, in its own byte order unless a merge
/// has put it beside the other, and only its interface's number can change.
class PcapngWriter final : public CaptureWriter {
public:
    /// The sections of `contents` become one.
    PcapngWriter(Output output, const CaptureContents& contents);

    void take(std::span<const Record> records) override;
    void keep(const BlockNote& note) override;
    size_t size_of(const Record& record) const override;

private:
    std::vector<uint8_t> joined_section(const CaptureContents& contents);
    /// Describes the interface, if this section has not yet.
    uint32_t number_of(const PacketOrigin& origin);
    std::vector<uint8_t> description_of(const PacketOrigin& origin) const;
    /// Appends a block of `section`, in this one's byte order.
    uint8_t* copy(Bytes block, const FileSection& section);
    /// The record's own block, unless that cannot say which interface it is from.
    Bytes block_to_copy(const Record& record) const;
    void compose(const Record& record, const PacketOrigin& origin, uint32_t number);

    CaptureContents contents_;
    pcapng::Order order_;
    std::set<const FileSection*> present_;  ///< Those that the current section stands for.
    std::unordered_map<const PacketOrigin*, uint32_t> numbers_;
    std::pair<const PacketOrigin*, uint32_t> latest_{};  ///< From `numbers_`.
};

}  // namespace weir
