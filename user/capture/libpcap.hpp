// libpcap's handles and link types, without <pcap.h>, which cannot share a translation unit with <linux/bpf.h>.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "user/capture/record.hpp"

struct pcap;
struct pcap_pkthdr;

namespace weir {

/// libpcap's limit for all but a few link types, and tcpdump's default.
constexpr uint32_t max_snap_length = 262'144;

struct ClosePcap {
    void operator()(pcap* handle) const;
};
using PcapHandle = std::unique_ptr<pcap, ClosePcap>;

/// A handle without packets, which is enough to compile a filter.
PcapHandle open_dead_handle(int link_type, uint32_t snap_length);

/// Reads a pcap file's header from `stream`, which it then owns. Throws an `Error` that names `name` if there is none.
PcapHandle open_stream(std::FILE* stream, Precision precision, std::string_view name);
/// A handle without packets, for a pcap file that starts with `header`. It has the file's precision.
PcapHandle open_file_header(Bytes header, std::string_view name);
/// A handle without packets, which compiles as for a file of that link, whose type may be a DLT_ or a LINKTYPE_ value.
/// A dead handle would not do: it compiles `inbound` to loads that only a socket can answer.
PcapHandle open_file_handle(const Link& link, uint32_t snap_length);

Link link_of(pcap& handle);
uint32_t snap_length_of(pcap& handle);
Record record_of(const pcap_pkthdr& header, const uint8_t* data);
/// As a PCAP_TSTAMP_PRECISION_ value.
unsigned libpcap_precision(Precision precision);

/// Its link type as files have it, if libpcap knows that.
std::optional<uint32_t> stored_link_type(pcap& handle);
/// Whether its packets may be above `max_snap_length`.
bool has_large_packets(int link_type);
/// Whether a link's header can have numbers in the byte order of the machine that wrote it, and whether this one's has.
bool may_have_host_order_fields(int link_type);
bool has_host_order_fields(int link_type, Bytes packet);

std::optional<int> link_type_named(const std::string& name);
/// Such as "EN10MB", or the number if libpcap has no name for it.
std::string link_type_name(int link_type);
/// Such as "EN10MB (Ethernet)".
std::string describe_link_type(int link_type);

}  // namespace weir
