#include "user/capture/capture_file.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include "user/capture/scan.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
    std::string_view signature;
    std::string_view description;
    std::string_view to_pcap;  ///< A command that writes it to standard output as pcap.
};

constexpr OtherFormat other_formats[] = {
    {"\x0a\x0d\x0d\x0a", "pcapng", "tcpdump -w - -r"},
    {"\x1f\x8b", "compressed with gzip", "gzip -dc"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "zstd -dc"},
    {"\xfd\x37\x7a\x58\x5a\x00"sv, "compressed with xz", "xz -dc"},
    {"\x04\x22\x4d\x18", "compressed with lz4", "lz4 -dc"},
    {"BZh", "compressed with bzip2", "bzip2 -dc"},
};

bool has_magic(const uint8_t* header, uint32_t magic) {
    return load<uint32_t>(header) == magic || load_big_endian<uint32_t>(header) == magic;
}

}  // namespace

CaptureFile::CaptureFile(Input& input, const Stop& stop, std::string_view command) : input_(input), stop_(stop) {
    read_header(command);
    open_handle();
}

void CaptureFile::read_header(std::string_view command) {
    size_t size = 0;
    while (size < sizeof header_) {
        const size_t more = input_.read(std::span(header_).subspan(size), stop_);
        if (more == 0) break;
        size += more;
    }
    const std::string_view start(reinterpret_cast<const char*>(header_), size);
    for (const OtherFormat& format : other_formats)
        if (start.starts_with(format.signature))
            throw Error(input_.name(), fmt::format("is {}, and weir reads only plain pcap", format.description),
                        fmt::format("run: {} FILE | weir {} -r -", format.to_pcap, command));
    if (size == 0) throw Error(input_.name(), "is empty", "even a capture without packets has a 24-byte header");
    if (size < sizeof header_)
        throw Error(fmt::format("{}: offset 0", input_.name()),
                    fmt::format("truncated: the file header has {} of its {} bytes", size, sizeof header_));
}

void CaptureFile::open_handle() {
    const cookie_io_functions_t functions{
        .read =
            [](void* self, char* into, size_t size) {
                return static_cast<CaptureFile*>(self)->feed_libpcap({reinterpret_cast<uint8_t*>(into), size});
            },
        .seek = [](void* self, off64_t* position, int) {  // Only ftell calls this.
            *position = static_cast<off64_t>(static_cast<CaptureFile*>(self)->fed_);
            return 0;
        }};
    FILE* stream = fopencookie(this, "r", functions);
    if (!stream) throw std::bad_alloc();
    const Precision precision = has_magic(header_, nano_magic) ? Precision::nano : Precision::micro;
    char cause[PCAP_ERRBUF_SIZE];
    handle_.reset(pcap_fopen_offline_with_tstamp_precision(stream, libpcap_precision(precision), cause));
    if (handle_) return;  // It owns the stream now.
    std::fclose(stream);
    throw Error(input_.name(), cause, "-r takes a pcap file, as -w writes");
}

ssize_t CaptureFile::feed_libpcap(std::span<uint8_t> into) noexcept try {
    size_t size = 0;
    if (fed_ < sizeof header_) {
        size = std::min(into.size(), sizeof header_ - fed_);
        std::copy_n(header_ + fed_, size, into.data());
    } else {
        if (flush_when_idle_ && input_.is_idle()) flush_when_idle_->flush();
        size = input_.read(into, stop_);
        if (size == 0 && !stop_.requested()) input_.check_not_shrunk(fed_);
    }
    fed_ += size;
    return static_cast<ssize_t>(size);
} catch (...) {
    feed_failure_ = std::current_exception();
    return -1;
}

bool CaptureFile::needs_libpcap() const {
    // One old variant has longer record headers, and versions before 2.4 may have the two lengths the other way round.
    if (!has_magic(header_, micro_magic) && !has_magic(header_, nano_magic)) return true;
    if (pcap_minor_version(handle_.get()) != FileHeader{}.minor_version) return true;
    const Link link = link_of(*handle_);
    switch (link.type) {
    case DLT_DBUS:  // These three allow packets above `max_snap_length`.
    case DLT_EBHSCR:
    case DLT_USBPCAP:
    case DLT_USB_LINUX_MMAPPED: return true;  // Old versions of libpcap wrote wrong lengths.
    case DLT_LINUX_SLL:                       // These have fields in the byte order of the machine that wrote them.
    case DLT_LINUX_SLL2:
    case DLT_NFLOG:
    case DLT_PFLOG:
    case DLT_USB_LINUX: return link.swapped;
    default: return false;
    }
}

void CaptureFile::scan_with_libpcap(const Selector* filter, Delivery& delivery) {
    flush_when_idle_ = &delivery;
    for (uint64_t number = 1; !delivery.is_full(); ++number) {
        const long offset = std::ftell(pcap_file(handle_.get()));
        pcap_pkthdr* header = nullptr;
        const uint8_t* data = nullptr;
        const int status = pcap_next_ex(handle_.get(), &header, &data);
        if (feed_failure_) std::rethrow_exception(feed_failure_);
        if (status == PCAP_ERROR_BREAK || stop_.requested()) return;
        if (status < 0) throw Error(fmt::format("{}: offset {}", input_.name(), offset), pcap_geterr(handle_.get()));
        Record record = record_of(*header, data);
        record.number = number;
        uint32_t verdict = 1;
        if (filter) filter->run(Batch{&data, &header->caplen, &header->len, 1}, &verdict);
        if (verdict != 0) delivery.take({&record, 1});
    }
}

void CaptureFile::scan(const Selector* filter, Delivery& delivery) {
    if (needs_libpcap()) return scan_with_libpcap(filter, delivery);
    const RecordFormat format{link_of(*handle_).swapped, snap_length_of(*handle_)};
    if (input_.is_file())
        scan_file(input_, format, filter, delivery, stop_);
    else
        scan_stream(input_, format, filter, delivery, stop_);
}

}  // namespace weir
