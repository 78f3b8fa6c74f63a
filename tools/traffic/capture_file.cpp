#include "tools/traffic/capture_file.hpp"

#include <pcap/pcap.h>

#include "vm/base/error.hpp"

namespace weir::traffic {

CaptureFile::CaptureFile(std::string path, uint32_t snap_length)
    : path_(std::move(path)), snap_length_(snap_length), file_(nullptr, pcap_dump_close) {
    const std::unique_ptr<pcap_t, decltype(&pcap_close)> link(pcap_open_dead(DLT_EN10MB, snap_length), pcap_close);
    if (!link) throw std::bad_alloc();
    file_.reset(pcap_dump_open(link.get(), path_.c_str()));
    if (!file_) throw system_error(path_);
}

void CaptureFile::add(const Record& record) {
    const uint32_t captured = std::min<size_t>(record.bytes.size(), snap_length_);
    const pcap_pkthdr header{{record.seconds, record.fraction}, captured, record.length};
    pcap_dump(reinterpret_cast<u_char*>(file_.get()), &header, record.bytes.data());
    if (std::ferror(pcap_dump_file(file_.get()))) throw system_error(path_);
}

void CaptureFile::flush() {
    if (pcap_dump_flush(file_.get()) != 0) throw system_error(path_);
}

}  // namespace weir::traffic
