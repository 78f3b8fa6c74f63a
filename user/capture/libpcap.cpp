#include "user/capture/libpcap.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

namespace weir {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }

PcapHandle open_dead_handle(int link_type, uint32_t snap_length) {
    PcapHandle handle(pcap_open_dead(link_type, static_cast<int>(snap_length)));
    if (!handle) throw std::bad_alloc();
    return handle;
}

Link link_of(pcap& handle) {
    const bool nano = pcap_get_tstamp_precision(&handle) == PCAP_TSTAMP_PRECISION_NANO;
    return {pcap_datalink(&handle), nano ? Precision::nano : Precision::micro, pcap_is_swapped(&handle) == 1};
}

uint32_t snap_length_of(pcap& handle) { return static_cast<uint32_t>(pcap_snapshot(&handle)); }

Record record_of(const pcap_pkthdr& header, const uint8_t* data) {
    return {static_cast<uint32_t>(header.ts.tv_sec), static_cast<uint32_t>(header.ts.tv_usec), header.len,
            Bytes(data, header.caplen)};
}

unsigned libpcap_precision(Precision precision) {
    return precision == Precision::nano ? PCAP_TSTAMP_PRECISION_NANO : PCAP_TSTAMP_PRECISION_MICRO;
}

std::optional<int> link_type_named(const std::string& name) {
    const int link_type = pcap_datalink_name_to_val(name.c_str());
    return link_type < 0 ? std::nullopt : std::optional(link_type);
}

std::string link_type_name(int link_type) {
    const char* name = pcap_datalink_val_to_name(link_type);
    return name ? name : std::to_string(link_type);
}

std::string describe_link_type(int link_type) {
    const char* description = pcap_datalink_val_to_description(link_type);
    return description ? fmt::format("{} ({})", link_type_name(link_type), description) : link_type_name(link_type);
}

}  // namespace weir
