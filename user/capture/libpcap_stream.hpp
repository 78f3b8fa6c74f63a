#pragma once

#include <exception>

#include "user/capture/libpcap.hpp"
#include "user/capture/stream.hpp"

namespace weir {

/// The records of a rare kind of pcap file, which libpcap corrects as it reads, as an ordinary file would hold them in
/// this machine's byte order.
class LibpcapStream final : public Stream {
public:
    /// Whether the file that starts with `header`, from which `handle` was made, is of such a kind.
    static bool is_needed(Bytes header, pcap& handle);

    /// `source` is at the file's start.
    LibpcapStream(Stream& source, Precision precision);

private:
    size_t fetch(std::span<uint8_t> into) override;
    bool next_record();
    ssize_t feed(std::span<uint8_t> into) noexcept;

    Stream& source_;
    uint64_t fed_ = 0;
    std::exception_ptr feed_failure_;  ///< An exception must not pass through libpcap.
    PcapHandle handle_;
    std::vector<uint8_t> record_;
    Bytes rest_;  ///< Of `record_`.
};

}  // namespace weir
