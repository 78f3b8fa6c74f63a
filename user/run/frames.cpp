#include "user/run/frames.hpp"

#include <linux/if_ether.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "user/capture/libpcap.hpp"
#include "vm/base/error.hpp"

namespace weir {

struct Frames::OtherLink {
    int type;
    uint32_t header_size;
    std::optional<uint32_t> protocol_offset;  ///< Without one, the IP version tells.

    uint16_t protocol_of(Bytes packet) const {
        if (protocol_offset) return load_big_endian<uint16_t>(&packet[*protocol_offset]);
        const int version = packet.size() > header_size ? packet[header_size] >> 4 : 0;
        return version == 4 ? ETH_P_IP : version == 6 ? ETH_P_IPV6 : 0;
    }
};

namespace {

constexpr Frames::OtherLink other_links[] = {
    {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0}, {DLT_RAW, 0},  {DLT_IPV4, 0},
    {DLT_IPV6, 0},           {DLT_NULL, 4},           {DLT_LOOP, 4},
};

}  // namespace

Frames::Frames(Link link, std::string_view file)
    : nanoseconds_in_a_tick_(link.precision == Precision::nano ? 1 : 1000) {
    if (link.type == DLT_EN10MB) return;
    other_link_ = std::ranges::find(other_links, link.type, &OtherLink::type);
    if (other_link_ == std::end(other_links))
        throw Error(file, "its link type is " + describe_link_type(link.type) + ", and programs run on Ethernet frames",
                    "capture on an Ethernet, raw IP or loopback interface, or on \"any\"");
}

Batch Frames::convert(std::span<const Record> records) {
    if (records.size() > data_.size()) {
        data_.resize(records.size());
        captured_.resize(records.size());
        length_.resize(records.size());
        times_ns_.resize(records.size());
    }
    for (size_t i = 0; const Record& record : records) {
        data_[i] = record.bytes.data();
        captured_[i] = record.bytes.size();
        length_[i] = record.length;
        times_ns_[i++] = record.seconds * uint64_t{1'000'000'000} + record.fraction * nanoseconds_in_a_tick_;
    }
    if (other_link_) rebuild(records);
    return {data_.data(), captured_.data(), length_.data(), records.size()};
}

void Frames::rebuild(std::span<const Record> records) {
    size_t room = 0;
    for (const Record& record : records) room += ETH_HLEN + record.bytes.size();
    rebuilt_.assign(room, 0);

    const uint32_t old_size = other_link_->header_size;
    uint8_t* frame = rebuilt_.data();
    for (size_t i = 0; i < records.size(); frame += captured_[i++]) {
        const Bytes packet = records[i].bytes;
        data_[i] = frame;
        captured_[i] = 0;
        if (packet.size() < old_size) continue;  // It is cut inside its link header, and stays so.
        store(frame + offsetof(ethhdr, h_proto), swap_bytes(other_link_->protocol_of(packet)));
        std::ranges::copy(packet.subspan(old_size), frame + ETH_HLEN);
        captured_[i] = packet.size() - old_size + ETH_HLEN;
        length_[i] = std::max(length_[i], old_size) - old_size + ETH_HLEN;
    }
}

}  // namespace weir
