#pragma once

#include <memory>

#include "user/capture/scan.hpp"

namespace weir {

/// A pcap or pcapng file or stream, compressed or not.
class CaptureFile {
public:
    /// Reads as far as the first packet, or throws an `Error` that says what the input is instead.
    CaptureFile(Input& input, const Stop& stop, std::shared_ptr<Origins> origins = std::make_shared<Origins>());
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;

    const CaptureContents& contents() const { return contents_; }

    /// Delivers what the origins' filters select, until the input ends, `delivery` is full or a stop is requested.
    /// Damage is an `Error` that names its offset, thrown after every whole packet before it has been delivered.
    void scan(Delivery& delivery);

    /// In place of `scan`, for a caller that takes packets at its own pace.
    ChunkedStream chunks(std::function<void()> before_waiting);

private:
    void open_pcap();
    void open_pcapng();
    Stream& stream() { return layers_.empty() ? plain_ : *layers_.back(); }

    Input& input_;
    const Stop& stop_;
    CaptureContents contents_;
    PlainStream plain_;
    std::vector<std::unique_ptr<Stream>> layers_;  ///< Each reads the one before.
    std::unique_ptr<CaptureReader> reader_;
};

}  // namespace weir
