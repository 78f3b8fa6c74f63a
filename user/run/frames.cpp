#include "user/run/frames.hpp"

#include <linux/if_ether.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "user/capture/origin.hpp"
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

const Frames::OtherLink* other_link(int type) {
    const auto* const row = std::ranges::find(other_links, type, &Frames::OtherLink::type);
    return row == std::end(other_links) ? nullptr : row;
}

}  // namespace

Frames::Frames(Link link)
    : link_type_(link.type), nanoseconds_in_a_tick_(link.precision == Precision::nano ? 1 : 1000) {}

bool Frames::rebuilds(int link_type, std::string_view file) {
    if (link_type == DLT_EN10MB) return false;
    if (other_link(link_type)) return true;
    throw Error(file, "its link type is " + describe_link_type(link_type) + ", and programs run on Ethernet frames",
                "capture on an Ethernet, raw IP or loopback interface, or on \"any\"");
}

int Frames::link_type_of(const Record& record) const { return record.origin ? record.origin->link.type : link_type_; }

Batch Frames::convert(std::span<const Record> records) {
    if (records.size() > data_.size()) {
        data_.resize(records.size());
        captured_.resize(records.size());
        length_.resize(records.size());
        times_ns_.resize(records.size());
    }
    bool are_ethernet = true;
    for (size_t i = 0; const Record& record : records) {
        are_ethernet &= link_type_of(record) == DLT_EN10MB;
        data_[i] = record.bytes.data();
        captured_[i] = record.bytes.size();
        length_[i] = record.length;
        times_ns_[i++] = record.seconds * uint64_t{1'000'000'000} + record.fraction * nanoseconds_in_a_tick_;
    }
    if (!are_ethernet) rebuild(records);
    return {data_.data(), captured_.data(), length_.data(), records.size()};
}

void Frames::rebuild(std::span<const Record> records) {
    size_t room = 0;
    for (const Record& record : records) room += ETH_HLEN + record.bytes.size();
    rebuilt_.assign(room, 0);

    uint8_t* frame = rebuilt_.data();
    for (size_t i = 0; i < records.size(); ++i) {
        const OtherLink* const link = other_link(link_type_of(records[i]));
        if (!link) continue;
        const uint32_t old_size = link->header_size;
        const Bytes packet = records[i].bytes;
        data_[i] = frame;
        captured_[i] = 0;
        if (packet.size() < old_size) continue;  // It is cut inside its link header, and stays so.
        store(frame + offsetof(ethhdr, h_proto), swap_bytes(link->protocol_of(packet)));
        std::ranges::copy(packet.subspan(old_size), frame + ETH_HLEN);
        captured_[i] = packet.size() - old_size + ETH_HLEN;
        length_[i] = std::max(length_[i], old_size) - old_size + ETH_HLEN;
        frame += captured_[i];
    }
}

}  // namespace weir
