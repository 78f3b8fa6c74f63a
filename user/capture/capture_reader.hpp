// What the readers of pcap and pcapng have in common: they find the packets in bytes that are already in memory.
#pragma once

#include <string_view>
#include <vector>

#include "user/capture/origin.hpp"

namespace weir {

/// What a walk has found, as the parallel arrays that filters want. Those are left uninitialised, so that only the
/// pages in use cost anything.
struct PacketTable {
    /// No more than this may follow the first record of a walk.
    static constexpr size_t max_bytes = 260 << 10;
    static constexpr size_t smallest_record = 16;
    static constexpr size_t capacity = max_bytes / smallest_record + 1;

    size_t count = 0;
    const uint8_t* data[capacity];
    uint32_t captured[capacity];
    uint32_t length[capacity];

    // Only for pcapng.
    const PacketOrigin* origin[capacity];
    uint8_t header_size[capacity];
    std::vector<BlockNote> notes;

    /// One whose link, and so whose filter, they all have. It is null if they may differ.
    const PacketOrigin* typical = nullptr;
};

class CaptureReader {
public:
    struct Layout {
        std::string_view unit;  ///< What the format calls a record.
        size_t header_size;     ///< How much of one tells its size.
        uint64_t first_offset;
    };

    explicit CaptureReader(Layout layout) : layout_(layout) {}
    CaptureReader(const CaptureReader&) = delete;
    CaptureReader& operator=(const CaptureReader&) = delete;
    virtual ~CaptureReader() = default;

    const Layout& layout() const { return layout_; }

    /// Takes in the whole records at the start of `bytes`, and drops them from it. Throws `Damage` at one that is
    /// wrong, which is then the first of `bytes`. Each call must go on where the last one ended.
    virtual void walk(Bytes& bytes, PacketTable& packets) = 0;
    /// Of the record at which the walk ended.
    virtual size_t record_size(const uint8_t* header) const = 0;
    /// Appends the packets with these indices, numbered from `first_number` for index 0. Any thread may call it, even
    /// during a walk.
    virtual void describe(const PacketTable& packets, std::span<const uint32_t> indices, uint64_t first_number,
                          std::vector<Record>& records) const = 0;

protected:
    /// It is filled in place, since copying one that has just been built stalls on its narrow stores.
    static Record& add_record(const PacketTable& packets, uint32_t i, uint64_t first_number,
                              std::vector<Record>& records) {
        Record& record = records.emplace_back();
        record.length = packets.length[i];
        record.bytes = {packets.data[i], packets.captured[i]};
        record.number = first_number + i;
        return record;
    }

private:
    Layout layout_;
};

}  // namespace weir
