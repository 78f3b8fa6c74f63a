#include "user/filter/source.hpp"

#include <pcap/dlt.h>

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

}  // namespace

const LinkHeader* link_header(int link_type) {
    const LinkHeader* const row = std::ranges::find(link_headers, link_type, &LinkHeader::link_type);
    return row == std::end(link_headers) ? nullptr : row;
}

bool is_snap_link(int link_type) { return std::ranges::count(snap_links, link_type) != 0; }

}  // namespace weir::filter
