#include "user/filter/syntax/keywords.hpp"

#include <linux/if_ether.h>

#include <algorithm>
#include <cctype>

#include "vm/base/spelling.hpp"

namespace weir::filter {
namespace {

using enum Keyword::Role;

// The commonest come first, which makes them quick to find and the first to be suggested.
// clang-format off
constexpr Keyword keywords[] = {
    {"or", disjunction}, {"and", conjunction}, {"not", negation}, {"||", disjunction}, {"&&", conjunction},
    {"!", negation},
    {"host", kind}, {"net", kind}, {"port", kind}, {"portrange", kind}, {"proto", kind}, {"protochain", kind},
    {"gateway", kind},
    {"src", direction}, {"dst", direction}, {"ra", direction}, {"ta", direction}, {"addr1", direction},
    {"addr2", direction}, {"addr3", direction}, {"addr4", direction}, {"address1", direction}, {"address2", direction},
    {"address3", direction}, {"address4", direction},
    {"ip", network, 0, ETH_P_IP}, {"ip6", network, 0, ETH_P_IPV6}, {"arp", network, 0, ETH_P_ARP},
    {"rarp", network, 0, ETH_P_RARP},
    {"tcp", transport, 6}, {"udp", transport, 17}, {"sctp", transport, 132}, {"icmp", transport, 1, ETH_P_IP},
    {"icmp6", transport, 58, ETH_P_IPV6}, {"igmp", transport, 2, ETH_P_IP}, {"igrp", transport, 9, ETH_P_IP},
    {"pim", transport, 103}, {"vrrp", transport, 112, ETH_P_IP}, {"carp", transport, 112, ETH_P_IP},
    {"esp", transport, 50}, {"ah", transport, 51},
    {"ether", link}, {"link", link}, {"ppp", link}, {"slip", link}, {"fddi", link}, {"tr", link}, {"wlan", link},
    {"radio", protocol}, {"atalk", protocol}, {"aarp", protocol}, {"decnet", protocol}, {"lat", protocol},
    {"sca", protocol}, {"moprc", protocol}, {"mopdl", protocol}, {"iso", protocol}, {"osi", protocol},
    {"esis", protocol}, {"es-is", protocol}, {"isis", protocol}, {"is-is", protocol}, {"l1", protocol},
    {"l2", protocol}, {"iih", protocol}, {"lsp", protocol}, {"snp", protocol}, {"csnp", protocol}, {"psnp", protocol},
    {"clnp", protocol}, {"stp", protocol}, {"ipx", protocol}, {"netbeui", protocol},
    {"len", length}, {"length", length},
    {"vlan"}, {"mask"}, {"less"}, {"greater"}, {"broadcast"}, {"multicast"}, {"inbound"}, {"outbound"}, {"ifindex"},
    {"mpls"}, {"pppoed"}, {"pppoes"}, {"geneve"}, {"byte"}, {"llc"}, {"type"}, {"subtype"}, {"direction"}, {"dir"},
    {"lane"}, {"metac"}, {"bcc"}, {"oam"}, {"oamf4"}, {"oamf4ec"}, {"oamf4sc"}, {"sc"}, {"ilmic"}, {"vpi"}, {"vci"},
    {"connectmsg"}, {"metaconnect"}, {"on"}, {"ifname"}, {"rset"}, {"ruleset"}, {"rnr"}, {"rulenum"}, {"srnr"},
    {"subrulenum"}, {"reason"}, {"action"}, {"fisu"}, {"lssu"}, {"lsu"}, {"msu"}, {"hfisu"}, {"hlssu"}, {"hmsu"},
    {"sio"}, {"opc"}, {"dpc"}, {"sls"}, {"hsio"}, {"hopc"}, {"hdpc"}, {"hsls"},
    {"tcpflags", constant, 13}, {"tcp-fin", constant, 0x01}, {"tcp-syn", constant, 0x02}, {"tcp-rst", constant, 0x04},
    {"tcp-push", constant, 0x08}, {"tcp-ack", constant, 0x10}, {"tcp-urg", constant, 0x20}, {"tcp-ece", constant, 0x40},
    {"tcp-cwr", constant, 0x80}, {"icmptype", constant, 0}, {"icmpcode", constant, 1}, {"icmp-echoreply", constant, 0},
    {"icmp-unreach", constant, 3}, {"icmp-sourcequench", constant, 4}, {"icmp-redirect", constant, 5},
    {"icmp-echo", constant, 8}, {"icmp-routeradvert", constant, 9}, {"icmp-routersolicit", constant, 10},
    {"icmp-timxceed", constant, 11}, {"icmp-paramprob", constant, 12}, {"icmp-tstamp", constant, 13},
    {"icmp-tstampreply", constant, 14}, {"icmp-ireq", constant, 15}, {"icmp-ireqreply", constant, 16},
    {"icmp-maskreq", constant, 17}, {"icmp-maskreply", constant, 18}, {"icmp6type", constant, 0},
    {"icmp6code", constant, 1}, {"icmp6-destinationunreach", constant, 1}, {"icmp6-packettoobig", constant, 2},
    {"icmp6-timeexceeded", constant, 3}, {"icmp6-parameterproblem", constant, 4}, {"icmp6-echo", constant, 128},
    {"icmp6-echoreply", constant, 129}, {"icmp6-multicastlistenerquery", constant, 130},
    {"icmp6-multicastlistenerreportv1", constant, 131}, {"icmp6-multicastlistenerdone", constant, 132},
    {"icmp6-routersolicit", constant, 133}, {"icmp6-routeradvert", constant, 134},
    {"icmp6-neighborsolicit", constant, 135}, {"icmp6-neighboradvert", constant, 136},
    {"icmp6-redirect", constant, 137}, {"icmp6-routerrenum", constant, 138},
    {"icmp6-nodeinformationquery", constant, 139}, {"icmp6-nodeinformationresponse", constant, 140},
    {"icmp6-ineighbordiscoverysolicit", constant, 141}, {"icmp6-ineighbordiscoveryadvert", constant, 142},
    {"icmp6-multicastlistenerreportv2", constant, 143}, {"icmp6-homeagentdiscoveryrequest", constant, 144},
    {"icmp6-homeagentdiscoveryreply", constant, 145}, {"icmp6-mobileprefixsolicit", constant, 146},
    {"icmp6-mobileprefixadvert", constant, 147}, {"icmp6-certpathsolicit", constant, 148},
    {"icmp6-certpathadvert", constant, 149}, {"icmp6-multicastrouteradvert", constant, 151},
    {"icmp6-multicastroutersolicit", constant, 152}, {"icmp6-multicastrouterterm", constant, 153},
};
// clang-format on

bool same_letter(unsigned char typed, char wanted) { return std::tolower(typed) == wanted; }

}  // namespace

const Keyword* keyword_named(std::string_view word) {
    if (word.empty() || (word[0] >= '0' && word[0] <= '9')) return nullptr;
    for (const Keyword& keyword : keywords)
        if (std::ranges::equal(word, keyword.text, same_letter)) return &keyword;
    return nullptr;
}

const Keyword* keyword_like(std::string_view word) { return likely_meant(word, keywords, &Keyword::text); }

}  // namespace weir::filter
