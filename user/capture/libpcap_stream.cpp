#include "user/capture/libpcap_stream.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>

#include "user/capture/pcap_format.hpp"
#include "vm/base/error.hpp"

namespace weir {

bool LibpcapStream::is_needed(Bytes header, pcap& handle) {
    // One old variant has longer record headers, and versions before 2.4 may have the two lengths the other way round.
    if (!has_magic(header, micro_magic) && !has_magic(header, nano_magic)) return true;
    if (pcap_minor_version(&handle) != FileHeader{}.minor_version) return true;
    const Link link = link_of(handle);
    if (link.type == DLT_USB_LINUX_MMAPPED) return true;  // Old versions of libpcap wrote wrong lengths.
    return has_large_packets(link.type) || (link.swapped && may_have_host_order_fields(link.type));
}

LibpcapStream::LibpcapStream(Stream& source, Precision precision) : Stream(source.name()), source_(source) {
    const cookie_io_functions_t functions{
        .read =
            [](void* self, char* into, size_t size) {
                return static_cast<LibpcapStream*>(self)->feed({reinterpret_cast<uint8_t*>(into), size});
            },
        .seek = [](void* self, off64_t* position, int) {  // Only ftell calls this.
            *position = static_cast<off64_t>(static_cast<LibpcapStream*>(self)->fed_);
            return 0;
        }};
    handle_ = open_stream(fopencookie(this, "r", functions), precision, name());
}

ssize_t LibpcapStream::feed(std::span<uint8_t> into) noexcept try {
    const size_t size = source_.read(into);
    fed_ += size;
    return static_cast<ssize_t>(size);
} catch (...) {
    feed_failure_ = std::current_exception();
    return -1;
}

bool LibpcapStream::next_record() {
    const long offset = std::ftell(pcap_file(handle_.get()));
    pcap_pkthdr* header = nullptr;
    const uint8_t* data = nullptr;
    const int status = pcap_next_ex(handle_.get(), &header, &data);
    if (feed_failure_) std::rethrow_exception(feed_failure_);
    if (status == PCAP_ERROR_BREAK) return false;
    if (status < 0) throw Error(fmt::format("{}: offset {}", name(), offset), pcap_geterr(handle_.get()));

    const Record record = record_of(*header, data);
    record_.resize(sizeof(RecordHeader));
    store(record_.data(), RecordHeader{record.seconds, record.fraction, header->caplen, record.length});
    record_.insert(record_.end(), record.bytes.begin(), record.bytes.end());
    rest_ = record_;
    return true;
}

size_t LibpcapStream::fetch(std::span<uint8_t> into) {
    if (rest_.empty() && !next_record()) return 0;
    const size_t size = std::min(into.size(), rest_.size());
    std::copy_n(rest_.data(), size, into.data());
    rest_ = rest_.subspan(size);
    return size;
}

}  // namespace weir
