#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "user/capture/capture_reader.hpp"
#include "user/capture/delivery.hpp"
#include "user/capture/read_buffer.hpp"

namespace weir {

/// A piece of a capture on its way through the filter: fill it, `walk` it, `select` from it and `deliver` it.
/// Packets stay where they were read. Offsets are the file's.
class Chunk {
public:
    /// With its records, it stays in a core's own cache from the read until the delivery.
    static constexpr size_t usual_size = 256 << 10;

    /// It borrows both.
    Chunk(CaptureReader& reader, std::string_view file_name);

    /// Empties it, for the bytes from `offset` on.
    void restart_at(uint64_t offset);
    /// Empties it of all but the bytes from `next_record()` on.
    void keep_remainder();

    /// Where the next `size` bytes go.
    std::span<uint8_t> space(size_t size);
    void add(size_t size) { filled_ += size; }
    uint64_t end() const { return offset_ + filled_; }

    /// Takes in the whole records from `offset` on. Throws an `Error` at one that is damaged, and keeps those before.
    void walk(uint64_t offset);
    /// Where the walk ended.
    uint64_t next_record() const { return offset_ + walked_; }
    /// How many more bytes the next record needs, or its header if that is not whole.
    size_t missing() const { return next_record() + next_record_size() - end(); }
    /// To be called where the input ends. Throws an `Error` if that is inside a record.
    void check_not_truncated() const;
    /// Numbers its packets to follow `packets_before`, and adds them to that.
    void number_after(uint64_t& packets_before);

    /// Runs each packet's filter.
    void select(const Delivery& delivery);
    void deliver(Delivery& delivery) const;

    // For a merge, which must also see the packets that are not selected. All last until the chunk is emptied.
    std::span<const Record> all_records();
    std::span<const uint32_t> judge();
    std::span<const BlockNote> notes() const { return packets_->notes; }

private:
    void grow_to(size_t capacity);
    void judge_each_link();
    bool has_next_header() const { return walked_ + reader_.layout().header_size <= filled_; }
    size_t next_record_size() const;
    [[noreturn]] void fail(std::string_view cause) const;

    CaptureReader& reader_;
    std::string_view file_name_;

    /// The last is in use. Packets may still lie in one that it has outgrown.
    std::vector<ReadBuffer> buffers_;
    uint8_t* bytes_ = nullptr;
    size_t capacity_ = 0;
    uint64_t offset_ = 0;
    size_t filled_ = 0;
    size_t walked_ = 0;

    std::unique_ptr<PacketTable> packets_;
    std::unique_ptr<uint32_t[]> verdicts_;
    std::unique_ptr<PacketTable> of_one_link_;  ///< Made when it is first needed.
    uint64_t first_number_ = 1;

    size_t selected_ = 0;
    std::vector<Record> selection_;  ///< Left empty if they are only counted.
};

}  // namespace weir
