#pragma once

#include <exception>

#include "user/capture/delivery.hpp"
#include "user/capture/input.hpp"
#include "user/capture/libpcap.hpp"
#include "user/capture/pcap_format.hpp"
#include "user/capture/selector.hpp"

namespace weir {

/// A pcap file or stream. libpcap judges its header, and weir reads its records, unless they are of a rare kind that
/// libpcap corrects as it reads.
class CaptureFile {
public:
    /// Reads the header, or throws an `Error` that says what the input is instead, and how to give it to `command`.
    CaptureFile(Input& input, const Stop& stop, std::string_view command = "dump");
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;

    /// For compiling a filter for this file.
    pcap& handle() const { return *handle_; }

    /// Delivers what `filter` selects, until the input ends, `delivery` is full or a stop is requested. Damage is an
    /// `Error` that names its offset, thrown after every whole packet before it has been delivered.
    void scan(const Selector& filter, Delivery& delivery) { scan(&filter, delivery); }
    /// The same, for every packet.
    void scan(Delivery& delivery) { scan(nullptr, delivery); }

private:
    void read_header(std::string_view command);
    void open_handle();
    /// What libpcap reads: the header again, then the rest of the input.
    ssize_t feed_libpcap(std::span<uint8_t> into) noexcept;
    bool needs_libpcap() const;
    void scan(const Selector* filter, Delivery& delivery);
    void scan_with_libpcap(const Selector* filter, Delivery& delivery);

    Input& input_;
    const Stop& stop_;
    uint8_t header_[sizeof(FileHeader)] = {};
    uint64_t fed_ = 0;
    Delivery* flush_when_idle_ = nullptr;
    std::exception_ptr feed_failure_;  ///< An exception must not pass through libpcap.
    PcapHandle handle_;
};

}  // namespace weir
