// What the writers of pcap and pcapng have in common.
#pragma once

#include <memory>
#include <vector>

#include "user/capture/delivery.hpp"
#include "user/capture/origin.hpp"
#include "user/capture/output.hpp"

namespace weir {

/// It writes only whole records, and the file ends with one even after the disk has filled.
class CaptureWriter : public Sink {
public:
    void flush() override;
    void close() override;

    /// Of the file, with what has not been flushed.
    uint64_t size() const { return output_.written() + filled_; }
    /// How much taking it would add.
    virtual size_t size_of(const Record& record) const = 0;

protected:
    explicit CaptureWriter(Output output);

    /// Where to put a record of this size.
    uint8_t* append(size_t size) {
        if (filled_ + size > capacity_) make_room(size);
        ends_.push_back(filled_ += size);
        return &buffer_[filled_ - size];
    }
    std::span<uint8_t> append(Bytes record);

    /// Throws an `Error` if the packet's link header would be misread in a file of this byte order.
    void check_order(const Record& record, bool swapped) const;
    [[noreturn]] void refuse(const Record& record, std::string_view cause, std::string_view remedy) const;

private:
    void make_room(size_t size);
    void write_out();

    Output output_;
    size_t capacity_ = 128 << 10;
    std::unique_ptr<uint8_t[]> buffer_;
    size_t filled_ = 0;
    std::vector<uint32_t> ends_;  ///< Of the records in the buffer.
};

enum class FileFormat : uint8_t { pcap, pcapng };

/// The one that `path` ends with. Otherwise pcap, unless some of `contents` is pcapng or its link types differ.
FileFormat format_for(std::string_view path, const CaptureContents& contents);

/// pcap is written in `precision`. pcapng keeps each interface's.
std::unique_ptr<CaptureWriter> open_writer(FileFormat format, Output output, const CaptureContents& contents,
                                           Precision precision);

}  // namespace weir
