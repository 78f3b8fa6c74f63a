#include "user/filter/live.hpp"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "user/capture/selector.hpp"
#include "user/filter/literal.hpp"
#include "user/filter/protocols.hpp"
#include "user/filter/source.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using filter::tag_size;

constexpr uint16_t load_word = BPF_LD | BPF_ABS;  // BPF_W is zero.

constexpr uint32_t ancillary(int field) { return SKF_AD_OFF + field; }

constexpr bool is_absolute_load(const classic::Instruction& in) {
    return BPF_CLASS(in.code) == BPF_LD && BPF_MODE(in.code) == BPF_ABS;
}

uint32_t cooked_header_size(int link_type) {
    const filter::LinkHeader* const header = filter::link_header(link_type);
    return header && header->is_cooked ? header->size : 0;
}

/// Where libpcap puts a VLAN tag back, on the links where it does.
std::optional<uint32_t> tag_offset(int link_type) {
    if (link_type != DLT_EN10MB && link_type != DLT_LINUX_SLL) return std::nullopt;
    return filter::link_header(link_type)->type_offset;
}

void read_cooked_fields_from_metadata(classic::Filter& code, int link_type) {
    for (const filter::CookedField& field : filter::cooked_fields(link_type)) {
        const uint16_t load_field = BPF_LD | BPF_ABS | (field.size == 1 ? BPF_B : field.size == 2 ? BPF_H : BPF_W);
        for (classic::Instruction& in : code)
            if (in.code == load_field && in.k == field.offset)
                in = {.code = load_word, .k = ancillary(field.ancillary)};
    }
}

/// Rejects a packet, or runs on into the code that follows it.
classic::Filter direction_prologue(Direction direction) {
    return {
        {load_word, 0, 0, ancillary(SKF_AD_PKTTYPE)},
        {BPF_JMP | BPF_JEQ | BPF_K, 0, direction == Direction::out ? 2 : 3, PACKET_OUTGOING},
        {load_word, 0, 0, ancillary(SKF_AD_IFINDEX)},
        {BPF_JMP | BPF_JEQ | BPF_K, 0, direction == Direction::in ? 0 : 1, if_nametoindex("lo")},
        {BPF_RET | BPF_K, 0, 0, 0},
    };
}

Verified verify_for_userland(const classic::Filter& filter, uint32_t interface) {
    const auto reads = [&](int field) {
        return std::ranges::any_of(filter, [&](auto& in) { return is_absolute_load(in) && in.k == ancillary(field); });
    };
    if (reads(SKF_AD_PKTTYPE))
        throw Error("filter", "on this link only the kernel can test inbound and outbound", "use -Q in or -Q out");
    if (reads(SKF_AD_IFINDEX) && interface == 0)
        throw Error("filter", "on this link only the kernel can test ifindex", "use -y LINUX_SLL2");
    return verify_filter(filter, {.dialect = classic::Dialect::libpcap});
}

}  // namespace

Verified verify_for_socket(classic::Filter filter, int link_type, Direction direction) {
    read_cooked_fields_from_metadata(filter, link_type);
    const classic::Filter prologue = direction_prologue(direction);
    filter.insert(filter.begin(), prologue.begin(), prologue.end());
    return verify_filter(filter,
                         {.dialect = classic::Dialect::libpcap, .hidden_header = cooked_header_size(link_type)});
}

UserlandTwin::UserlandTwin(const classic::Filter& filter, int link_type, uint32_t interface, EngineKind engine)
    : engine_(verify_for_userland(filter, interface), engine),
      tag_offset_(tag_offset(link_type)),
      interface_(interface) {}

void UserlandTwin::move_tag_to_metadata(Packet& packet) {
    if (!tag_offset_ || packet.captured < *tag_offset_ + tag_size) return;
    const uint8_t* const tag = packet.data + *tag_offset_;
    if (const auto type = load_big_endian<uint16_t>(tag); type != ETH_P_8021Q && type != ETH_P_8021AD) return;
    packet.metadata.vlan_present = 1;
    packet.metadata.vlan_protocol = load<uint16_t>(tag);
    packet.metadata.vlan_tag = load_big_endian<uint16_t>(tag + 2);
    untagged_.assign(packet.data, tag);
    untagged_.insert(untagged_.end(), tag + tag_size, packet.data + packet.captured);
    packet.data = untagged_.data();
    packet.captured -= tag_size;
    packet.length -= tag_size;
}

bool UserlandTwin::selects(const Record& record) {
    Packet packet = packet_of(record);
    packet.metadata.interface = interface_;
    move_tag_to_metadata(packet);
    return engine_.run(packet) != 0;
}

}  // namespace weir
