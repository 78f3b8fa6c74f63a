#include "user/filter/source.hpp"

#include <linux/filter.h>
#include <pcap/dlt.h>
#include <pcap/sll.h>

#include <algorithm>

namespace weir::filter {
namespace {

constexpr LinkHeader link_headers[] = {
    {DLT_EN10MB, 12, 14},      {DLT_LINUX_SLL, 14, 16, true},         {DLT_LINUX_SLL2, 0, 20, true},
    {DLT_NETANALYZER, 16, 18}, {DLT_NETANALYZER_TRANSPARENT, 24, 26}, {DLT_C_HDLC, 2, 4},
};

constexpr int snap_links[] = {
    DLT_IEEE802_11, DLT_IEEE802_11_RADIO, DLT_IEEE802_11_RADIO_AVS, DLT_PRISM_HEADER, DLT_PPI,
    DLT_FDDI,       DLT_IEEE802,          DLT_ATM_RFC1483,          DLT_ATM_CLIP,     DLT_SUNATM,
    DLT_IP_OVER_FC};

constexpr CookedField sll_fields[] = {
    {offsetof(sll_header, sll_pkttype), 2, SKF_AD_PKTTYPE, "pkt_type"},
    {offsetof(sll_header, sll_protocol), 2, SKF_AD_PROTOCOL},
};
constexpr CookedField sll2_fields[] = {
    {offsetof(sll2_header, sll2_protocol), 2, SKF_AD_PROTOCOL},
    {offsetof(sll2_header, sll2_if_index), 4, SKF_AD_IFINDEX, "ifindex"},
    {offsetof(sll2_header, sll2_pkttype), 1, SKF_AD_PKTTYPE, "pkt_type"},
};

}  // namespace

const LinkHeader* link_header(int link_type) {
    const LinkHeader* const row = std::ranges::find(link_headers, link_type, &LinkHeader::link_type);
    return row == std::end(link_headers) ? nullptr : row;
}

bool is_snap_link(int link_type) { return std::ranges::count(snap_links, link_type) != 0; }

std::span<const CookedField> cooked_fields(int link_type) {
    if (link_type == DLT_LINUX_SLL) return sll_fields;
    if (link_type == DLT_LINUX_SLL2) return sll2_fields;
    return {};
}

}  // namespace weir::filter
