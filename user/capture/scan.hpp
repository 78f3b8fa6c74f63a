// Filtering the records that follow a pcap file's header. See `CaptureFile::scan` for what both functions promise.
// Without a filter, every packet is selected.
#pragma once

#include "user/capture/chunk.hpp"
#include "user/capture/input.hpp"

namespace weir {

/// Reads a regular file, on as many cores as pay.
void scan_file(const Input& input, RecordFormat format, const Selector* filter, Delivery& delivery, const Stop& stop);

/// Reads a pipe or device, and delivers each packet as soon as it is whole.
void scan_stream(Input& input, RecordFormat format, const Selector* filter, Delivery& delivery, const Stop& stop);

}  // namespace weir
