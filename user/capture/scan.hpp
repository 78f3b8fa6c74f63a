// Filtering a capture's records. See `CaptureFile::scan` for what both functions promise.
#pragma once

#include <exception>

#include "user/capture/chunk.hpp"
#include "user/capture/stream.hpp"

namespace weir {

/// Reads a regular file, on as many cores as pay.
void scan_file(const Input& input, CaptureReader& reader, Delivery& delivery, const Stop& stop);

/// Reads a stream, which stands at its first record, and delivers each packet as soon as it is whole.
void scan_stream(Stream& stream, CaptureReader& reader, Delivery& delivery);

/// A stream's records, a chunk at a time.
class ChunkedStream {
public:
    ChunkedStream(Stream& stream, CaptureReader& reader);

    /// Walks and numbers the next bytes to come, which may complete no record. The chunk lasts until the next call, and
    /// is null at the end. Damage is thrown by the call after the one that gives the packets before it.
    Chunk* next();

private:
    Stream& stream_;
    Chunk chunk_;
    uint64_t packets_ = 0;
    std::exception_ptr damage_;
};

}  // namespace weir
