#include "user/capture/pcap_writer.hpp"

#include <pcap/pcap.h>

#include "vm/base/error.hpp"
#include "vm/program/packet.hpp"

namespace weir {
namespace {

constexpr size_t flush_size = 128 << 10;

}  // namespace

// libpcap has no call that maps a link type to its number in files, but it will write a header to memory.
FileHeader file_header_for(pcap& source, uint32_t snap_length, Precision precision) {
    uint8_t written[sizeof(FileHeader) + 1];  // fmemopen ends what is written with a null.
    FILE* memory = fmemopen(written, sizeof written, "w");
    if (!memory) throw std::bad_alloc();
    const bool known = pcap_dump_fopen(&source, memory) != nullptr;
    std::fclose(memory);
    if (!known)
        throw Error("link type " + link_type_name(pcap_datalink(&source)), "has no number in pcap files",
                    "print or count its packets instead");
    return {.magic = magic_of(precision), .snap_length = snap_length, .link_type = load<FileHeader>(written).link_type};
}

PcapWriter::PcapWriter(Output output, const FileHeader& header, Precision source_precision)
    : output_(std::move(output)),
      source_precision_(source_precision),
      converts_(header.magic != magic_of(source_precision)),
      snap_length_(std::min(header.snap_length, max_packet_size)),
      buffer_(std::make_unique_for_overwrite<uint8_t[]>(flush_size + sizeof(RecordHeader) + snap_length_)) {
    output_.write({reinterpret_cast<const uint8_t*>(&header), sizeof header});
}

uint32_t PcapWriter::converted(uint32_t fraction) const {
    if (!converts_) return fraction;
    return source_precision_ == Precision::nano ? fraction / 1000 : fraction * 1000;
}

void PcapWriter::take(std::span<const Record> records) {
    for (const Record& record : records) {
        const auto captured = static_cast<uint32_t>(std::min(record.bytes.size(), size_t{snap_length_}));
        store(&buffer_[filled_], RecordHeader{record.seconds, converted(record.fraction), captured, record.length});
        std::copy_n(record.bytes.data(), captured, &buffer_[filled_ + sizeof(RecordHeader)]);
        filled_ += sizeof(RecordHeader) + captured;
        if (filled_ >= flush_size) flush();
    }
}

size_t PcapWriter::whole_records_in(size_t size) const {
    for (size_t start = 0;;) {
        const size_t end = start + sizeof(RecordHeader) + load<RecordHeader>(&buffer_[start]).captured;
        if (end > size) return start;
        start = end;
    }
}

void PcapWriter::flush() {
    const uint64_t before = output_.written();
    try {
        output_.write({buffer_.get(), std::exchange(filled_, 0)});
    } catch (const Error&) {
        output_.cut_to(before + whole_records_in(output_.written() - before));
        throw;
    }
}

void PcapWriter::close() {
    flush();
    output_.close();
}

}  // namespace weir
