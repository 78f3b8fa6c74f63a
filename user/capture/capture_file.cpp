#include "user/capture/capture_file.hpp"

#include <fmt/core.h>
#include <pcap/dlt.h>

#include "user/capture/decompressor.hpp"
#include "user/capture/libpcap_stream.hpp"
#include "user/capture/pcap_reader.hpp"
#include "user/capture/pcapng_reader.hpp"
#include "vm/base/error.hpp"

namespace weir {

CaptureFile::CaptureFile(Input& input, const Stop& stop, std::shared_ptr<Origins> origins)
    : input_(input), stop_(stop), contents_{std::move(origins)}, plain_(input, stop) {
    if (Compression::of(plain_.peek(Compression::signature_size)))
        layers_.push_back(std::make_unique<Decompressor>(plain_));
    const Bytes start = stream().peek(sizeof(uint32_t));
    if (start.empty()) throw Error(stream().name(), "is empty", "even a capture without packets has a header");
    try {
        has_magic(start, pcapng::section_block) ? open_pcapng() : open_pcap();
    } catch (const Damage& damage) {
        throw Error(stream().name(), damage.what());
    }
}

void CaptureFile::open_pcap() {
    const Bytes header = stream().peek(sizeof(FileHeader));
    if (header.size() < sizeof(FileHeader))
        throw Error(stream().name() + ": offset 0", fmt::format("truncated: the file header has {} of its {} bytes",
                                                                header.size(), sizeof(FileHeader)));
    const PcapHandle handle = open_file_header(header, stream().name());
    const pcapng::Order order{link_of(*handle).swapped};
    const PacketOrigin& origin =
        contents_.owner->add(PacketOrigin::of(*handle, order.get(&header[offsetof(FileHeader, link_type)])));
    contents_.origins = {&origin};
    contents_.precision = origin.link.precision;

    const bool is_rare = LibpcapStream::is_needed(header, *handle);
    if (is_rare)
        layers_.push_back(std::make_unique<LibpcapStream>(stream(), origin.link.precision));
    else
        stream().skip(sizeof(FileHeader));
    reader_ = std::make_unique<PcapReader>(origin, order.swapped && !is_rare);
}

void CaptureFile::open_pcapng() {
    contents_.origins = PcapngReader::survey(stream(), input_, *contents_.owner);
    contents_.precision = Precision::nano;
    if (contents_.origins.empty())  // So it has no packets, but a filter and an output still need a link.
        contents_.origins = {&contents_.owner->add({{DLT_EN10MB, Precision::nano}, max_snap_length, DLT_EN10MB})};
    reader_ = std::make_unique<PcapngReader>(*contents_.owner);
}

void CaptureFile::scan(Delivery& delivery) try {
    if (input_.is_file() && layers_.empty()) return scan_file(input_, *reader_, delivery, stop_);
    plain_.before_waiting([&] { delivery.flush(); });
    scan_stream(stream(), *reader_, delivery);
} catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): whoever asked for the stop knows of it.
}

ChunkedStream CaptureFile::chunks(std::function<void()> before_waiting) {
    plain_.before_waiting(std::move(before_waiting));
    return {stream(), *reader_};
}

}  // namespace weir
