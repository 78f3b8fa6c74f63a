#include "user/capture/capture_writer.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <filesystem>

#include "user/capture/pcap_writer.hpp"
#include "user/capture/pcapng_writer.hpp"
#include "vm/base/error.hpp"

namespace weir {

CaptureWriter::CaptureWriter(Output output)
    : output_(std::move(output)), buffer_(std::make_unique_for_overwrite<uint8_t[]>(capacity_)) {}

void CaptureWriter::make_room(size_t size) {
    write_out();
    if (size <= capacity_) return;
    buffer_ = std::make_unique_for_overwrite<uint8_t[]>(size);
    capacity_ = size;
}

std::span<uint8_t> CaptureWriter::append(Bytes record) {
    uint8_t* const copy = append(record.size());
    std::copy_n(record.data(), record.size(), copy);
    return {copy, record.size()};
}

void CaptureWriter::write_out() {
    const uint64_t before = output_.written();
    try {
        output_.write({buffer_.get(), std::exchange(filled_, 0)});
        ends_.clear();
    } catch (const Error&) {
        const auto cut = std::ranges::upper_bound(ends_, output_.written() - before);
        output_.cut_to(before + (cut == ends_.begin() ? 0 : cut[-1]));
        ends_.clear();
        throw;
    }
}

void CaptureWriter::flush() { write_out(); }

void CaptureWriter::close() {
    write_out();
    output_.close();
}

void CaptureWriter::check_order(const Record& record, bool swapped) const {
    // libpcap has already put those of a pcap file in this machine's order.
    const bool is_swapped = record.block && record.origin->link.swapped;
    if (is_swapped != swapped && record.origin && has_host_order_fields(record.origin->link.type, record.bytes))
        refuse(record, "has a link header in the other byte order",
               "filter its file alone, to a name ending in .pcapng");
}

void CaptureWriter::refuse(const Record& record, std::string_view cause, std::string_view remedy) const {
    throw Error(output_.name(), fmt::format("packet {} {}, so the output is incomplete", record.number, cause), remedy);
}

FileFormat format_for(std::string_view path, const CaptureContents& contents) {
    const std::filesystem::path ending = std::filesystem::path(path).extension();
    if (strcasecmp(ending.c_str(), ".pcap") == 0) return FileFormat::pcap;
    if (strcasecmp(ending.c_str(), ".pcapng") == 0) return FileFormat::pcapng;
    return contents.has_pcapng() || contents.link_types().size() > 1 ? FileFormat::pcapng : FileFormat::pcap;
}

std::unique_ptr<CaptureWriter> open_writer(FileFormat format, Output output, const CaptureContents& contents,
                                           Precision precision) {
    if (format == FileFormat::pcapng) return std::make_unique<PcapngWriter>(std::move(output), contents);
    return std::make_unique<PcapWriter>(std::move(output), contents, precision);
}

}  // namespace weir
