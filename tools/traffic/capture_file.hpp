#pragma once

#include <memory>
#include <string>

#include "user/capture/record.hpp"

struct pcap_dumper;

namespace weir::traffic {

/// A pcap file of Ethernet frames, with microsecond times. libpcap writes it, so tests of weir's readers do not rest on
/// weir's writer. Each call throws an `Error` if it fails.
class CaptureFile {
public:
    /// "-" is standard output.
    CaptureFile(std::string path, uint32_t snap_length);

    /// Keeps no more of it than the snap length.
    void add(const Record& record);
    void flush();

private:
    std::string path_;
    uint32_t snap_length_;
    std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> file_;
};

}  // namespace weir::traffic
