#include "user/capture/libpcap.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include "user/capture/pcap_format.hpp"
#include "vm/base/error.hpp"

namespace weir {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }

PcapHandle open_dead_handle(int link_type, uint32_t snap_length) {
    PcapHandle handle(pcap_open_dead(link_type, static_cast<int>(snap_length)));
    if (!handle) throw std::bad_alloc();
    return handle;
}

PcapHandle open_stream(std::FILE* stream, Precision precision, std::string_view name) {
    if (!stream) throw std::bad_alloc();
    char cause[PCAP_ERRBUF_SIZE];
    PcapHandle handle(pcap_fopen_offline_with_tstamp_precision(stream, libpcap_precision(precision), cause));
    if (handle) return handle;
    std::fclose(stream);
    throw Error(name, cause, "weir reads pcap and pcapng, plain or compressed with gzip, zstd, xz, lz4 or bzip2");
}

PcapHandle open_file_header(Bytes header, std::string_view name) {
    std::FILE* const memory = fmemopen(nullptr, header.size() + 1, "w+");  // It ends what is written with a null.
    if (!memory) throw std::bad_alloc();
    std::fwrite(header.data(), 1, header.size(), memory);
    std::fseek(memory, 0, SEEK_SET);
    return open_stream(memory, has_magic(header, nano_magic) ? Precision::nano : Precision::micro, name);
}

PcapHandle open_file_handle(const Link& link, uint32_t snap_length) {
    const auto in_order = [&](auto word) { return link.swapped ? swap_bytes(word) : word; };
    const FileHeader usual;
    const FileHeader header{in_order(magic_of(link.precision)),
                            in_order(usual.major_version),
                            in_order(usual.minor_version),
                            {},
                            in_order(snap_length),
                            in_order(static_cast<uint32_t>(link.type))};
    return open_file_header({reinterpret_cast<const uint8_t*>(&header), sizeof header}, "interface");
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

// libpcap has no call for this, but it will write a header to memory.
std::optional<uint32_t> stored_link_type(pcap& handle) {
    uint8_t written[sizeof(FileHeader) + 1];
    std::FILE* const memory = fmemopen(written, sizeof written, "w");
    if (!memory) throw std::bad_alloc();
    const bool is_known = pcap_dump_fopen(&handle, memory) != nullptr;
    std::fclose(memory);
    return is_known ? std::optional(load<FileHeader>(written).link_type) : std::nullopt;
}

bool has_large_packets(int link_type) {
    return link_type == DLT_DBUS || link_type == DLT_EBHSCR || link_type == DLT_USBPCAP;
}

bool may_have_host_order_fields(int link_type) {
    return link_type == DLT_LINUX_SLL || link_type == DLT_LINUX_SLL2 || link_type == DLT_NFLOG ||
           link_type == DLT_PFLOG || link_type == DLT_USB_LINUX || link_type == DLT_USB_LINUX_MMAPPED;
}

bool has_host_order_fields(int link_type, Bytes packet) {
    if (link_type != DLT_LINUX_SLL && link_type != DLT_LINUX_SLL2) return may_have_host_order_fields(link_type);
    if (packet.size() < SLL_HDR_LEN) return false;
    const auto protocol =
        load_big_endian<uint16_t>(&packet[link_type == DLT_LINUX_SLL ? offsetof(sll_header, sll_protocol) : 0]);
    return protocol == LINUX_SLL_P_CAN || protocol == LINUX_SLL_P_CANFD;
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
