#include "user/learn/fields.hpp"

#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>

#include "user/filter/protocols.hpp"
#include "vm/base/error.hpp"

namespace weir::learn {
namespace {

using Form = Field::Form;
using Place = Field::Place;
using Aspect = Field::Aspect;
using Side = Field::Side;

constexpr uint16_t any_kind = Layers::none;

void add_endpoints(std::vector<Field>& fields) {
    struct End {
        Side side;
        std::string_view word, host_topic, port_topic;
        Aspect host, port;
    };
    constexpr End ends[] = {
        {Side::destination, "dst ", "dst-host", "dst-port", Aspect::receiver, Aspect::destination_port},
        {Side::source, "src ", "src-host", "src-port", Aspect::sender, Aspect::sender},
        {Side::either, "", "host", "port", Aspect::sender, Aspect::sender},
    };
    for (const auto& [side, word, host_topic, port_topic, host, port] : ends) {
        const std::string text(word);
        const int cost = price::plain - (side != Side::either);
        fields.push_back(
            {port_topic, text, Form::port, port, cost, Place::transport, 0, 2, 0, any_kind, any_kind, side});
        for (const uint16_t type : {ETH_P_IP, ETH_P_IPV6})
            fields.push_back({host_topic, text, Form::address, host, cost, Place::addresses, 0,
                              uint8_t(type == ETH_P_IP ? 4 : 16), 0, type, any_kind, side});
    }
}

void add_payloads(std::vector<Field>& fields) {
    constexpr std::pair<std::string_view, uint16_t> carriers[] = {
        {"udp", IPPROTO_UDP}, {"tcp", IPPROTO_TCP}, {"icmp", IPPROTO_ICMP}, {"icmp6", IPPROTO_ICMPV6}};
    constexpr uint8_t header_size = 8;
    for (const auto& [name, protocol] : carriers)
        for (const uint8_t size : {4, 2, 1})
            for (uint8_t at = 0; at < payload_window; at += size) {
                const bool is_tcp = protocol == IPPROTO_TCP;
                const uint8_t offset = is_tcp ? at : header_size + at;
                const std::string index = !is_tcp  ? std::to_string(offset)
                                          : at > 0 ? fmt::format("(tcp[12] >> 4) * 4 + {}", at)
                                                   : "(tcp[12] >> 4) * 4";
                fields.push_back({"payload",
                                  fmt::format("{}[{}{}]", name, index, size > 1 ? fmt::format(":{}", size) : ""),
                                  Form::bytes, Aspect::content, price::payload,
                                  is_tcp ? Place::tcp_payload : Place::transport, offset, size, 0, any_kind, protocol});
            }
}

std::vector<Field> make_fields() {
    using enum Aspect;
    using namespace price;
    constexpr uint16_t ip = ETH_P_IP, ip6 = ETH_P_IPV6, tcp = IPPROTO_TCP, any = any_kind;
    constexpr Place network = Place::network, transport = Place::transport;
    // clang-format off
    std::vector<Field> fields{
        {"", "", Form::protocol, content, protocol, Place::protocol, 0, 1},
        {"", "", Form::ether_type, sender, protocol, Place::ether_type, 0, 2},
        {"flags", "tcp[tcpflags]", Form::tcp_flags, content, plain - 1, transport, 13, 1, 0, any, tcp},
        {"flags", "tcp[tcpflags] & (tcp-syn|tcp-ack)", Form::tcp_flags, content, plain,
         transport, 13, 1, 0x12, any, tcp},
        {"flags", "tcp[tcpflags] & tcp-syn", Form::bit, content, plain, transport, 13, 1, 0x02, any, tcp},
        {"flags", "tcp[tcpflags] & tcp-rst", Form::bit, content, plain, transport, 13, 1, 0x04, any, tcp},
        {"flags", "tcp[tcpflags] & tcp-fin", Form::bit, content, plain, transport, 13, 1, 0x01, any, tcp},
        {"icmp", "icmp[icmptype]", Form::icmp_type, content, plain - 2, transport, 0, 1, 0, ip, IPPROTO_ICMP},
        {"icmp", "icmp[icmpcode]", Form::number, content, size, transport, 1, 1, 0, ip, IPPROTO_ICMP},
        {"icmp", "icmp6[icmp6type]", Form::icmp_type, content, plain - 2, transport, 0, 1, 0, ip6, IPPROTO_ICMPV6},
        {"icmp", "icmp6[icmp6code]", Form::number, content, size, transport, 1, 1, 0, ip6, IPPROTO_ICMPV6},
        {"fragments", "ip[6:2] & 0x3fff", Form::bit, content, plain, network, 6, 2, 0x3fff, ip},
        {"fragments", "ip[6:2] & 0x1fff", Form::bit, content, size, network, 6, 2, 0x1fff, ip},
        {"fragments", "ip6 proto 44", Form::keyword, content, plain, Place::ip6_fragment, 0, 1, 0, ip6},
        // XDP refuses the next three on a device that strips tags, so the IP header's length is preferred.
        {"vlan", "vlan", Form::vlan, sender, plain + 2, Place::vlan, 0, 2, 0, any, any, Side::either},
        {"vlan", "vlan", Form::keyword, sender, size, Place::vlan, 0, 1},
        {"len", "len", Form::frame_length, content, size, Place::frame_length, 0, 4},
        {"ip-len", "ip[2:2]", Form::quantity, content, plain + 1, network, 2, 2, 0, ip},
        {"ip-len", "ip6[4:2]", Form::quantity, content, plain + 1, network, 4, 2, 0, ip6},
        {"ttl", "ip[8]", Form::quantity, sender, obscure - 2, network, 8, 1, 0, ip},
        {"ttl", "ip6[7]", Form::quantity, sender, obscure - 2, network, 7, 1, 0, ip6},
        {"header", "arp[6:2]", Form::number, content, plain, network, 6, 2, 0, ETH_P_ARP},
        {"header", "tcp[14:2]", Form::number, content, obscure - 2, transport, 14, 2, 0, any, tcp},
        {"header", "tcp[12] & 0xf0", Form::bytes, content, obscure - 1, transport, 12, 1, 0xf0, any, tcp},
        {"header", "ip[6] & 0x40", Form::bit, stack, obscure - 1, network, 6, 1, 0x40, ip},
        {"header", "ip[1] & 0xfc", Form::bytes, stack, obscure - 1, network, 1, 1, 0xfc, ip},
        {"header", "ip6[0:2] & 0xfc0", Form::bytes, stack, obscure - 1, network, 0, 2, 0xfc0, ip6},
        {"header", "ip[0] & 0xf", Form::number, stack, obscure, network, 0, 1, 0xf, ip},
        {"header", "ip6[6]", Form::number, content, obscure, network, 6, 1, 0, ip6},
        {"header", "ip[4:2]", Form::number, stack, obscure, network, 4, 2, 0, ip},
        {"header", "tcp[4:4]", Form::bytes, stack, obscure, transport, 4, 4, 0, any, tcp},
        {"header", "tcp[8:4]", Form::bit, content, obscure, transport, 8, 4, 0, any, tcp},
        {"header", "udp[6:2]", Form::bit, stack, obscure, transport, 6, 2, 0, any, IPPROTO_UDP},
        {"ether", "ether dst", Form::station, receiver, size, Place::frame, 0, 6},
        {"ether", "ether src", Form::station, sender, size, Place::frame, 6, 6},
    };
    // clang-format on
    add_endpoints(fields);
    add_payloads(fields);
    std::ranges::stable_sort(fields, {}, &Field::price);
    return fields;
}

const std::vector<Field>& all_fields() {
    static const std::vector<Field> fields = make_fields();
    return fields;
}

std::optional<Value> bytes_at(const Head& head, uint32_t start, uint32_t offset, uint32_t size) {
    if (uint64_t{start} + offset + size > head.kept) return std::nullopt;
    Value value = 0;
    for (const uint8_t byte : Bytes(head.data + start + offset, size)) value = value << 8 | byte;
    return value;
}

std::optional<Value> if_known(uint16_t number) {
    return number == Layers::none ? std::nullopt : std::optional<Value>(number);
}

/// As `host` does, it finds IPv4 addresses in ARP too.
std::optional<Value> address_in(const Head& head, const Field& field, bool of_destination) {
    if ((head.layers.ether_type == ETH_P_IPV6) != (field.ether_type == ETH_P_IPV6)) return std::nullopt;
    for (const auto& [ether_type, source, destination] : filter::address_places)
        if (ether_type == head.layers.ether_type)
            return bytes_at(head, head.layers.network, of_destination ? destination : source, field.size);
    return std::nullopt;
}

std::optional<Value> unmasked(const Head& head, const Field& field, int which) {
    const Layers& layers = head.layers;
    const bool of_destination = field.side == Side::destination || which == 1;
    if (field.place == Place::addresses) return address_in(head, field, of_destination);
    if (field.ether_type != any_kind && field.ether_type != layers.ether_type) return std::nullopt;
    if (field.protocol != any_kind && field.protocol != layers.protocol) return std::nullopt;
    switch (field.place) {
    case Place::ether_type: return layers.ether_type > ETH_DATA_LEN ? if_known(layers.ether_type) : std::nullopt;
    case Place::protocol: return if_known(layers.protocol);
    case Place::frame_length: return head.length;
    case Place::vlan: return if_known(layers.vlans[which]);
    case Place::ip6_fragment: return if_known(layers.is_ip6_fragment ? 1 : Layers::none);
    case Place::frame: return bytes_at(head, 0, field.offset, field.size);
    case Place::addresses:
    case Place::network: return bytes_at(head, layers.network, field.offset, field.size);
    case Place::transport:
        if (field.form != Form::port) return bytes_at(head, layers.transport, field.offset, field.size);
        if (!filter::has_ports(layers.protocol)) return std::nullopt;
        return bytes_at(head, layers.transport, of_destination ? 2 : 0, field.size);
    case Place::tcp_payload: {
        const std::optional<Value> words = bytes_at(head, layers.transport, 12, 1);
        return words ? bytes_at(head, layers.transport, (*words >> 4) * 4 + field.offset, field.size) : std::nullopt;
    }
    }
    std::abort();
}

/// `host` and `port` stand for both of their directions, and ignoring either rules out a test with no direction.
bool is_ignored(const Field& field, std::string_view topic) {
    if (!field.is_endpoint()) return !topic.empty() && topic == field.topic;
    return field.topic.ends_with(topic) || topic.ends_with(field.topic);
}

std::vector<std::string_view> topic_list() {
    std::vector<std::string_view> list;
    for (const Field& field : all_fields())
        if (!field.topic.empty() && std::ranges::count(list, field.topic) == 0) list.push_back(field.topic);
    std::ranges::sort(list);
    return list;
}

}  // namespace

std::optional<Value> Field::read(const Head& head, int which) const {
    const std::optional<Value> whole = unmasked(head, *this, which);
    if (!whole) return std::nullopt;
    const Value value = mask != 0 ? *whole & mask : *whole;
    return form == Form::keyword ? 1 : form == Form::bit ? value != 0 : value;
}

const Field& protocol_field() { return *std::ranges::find(all_fields(), Form::protocol, &Field::form); }
const Field& ether_type_field() { return *std::ranges::find(all_fields(), Form::ether_type, &Field::form); }

void check_topics(std::span<const std::string> ignored) {
    for (const std::string& topic : ignored)
        if (std::ranges::count(topic_list(), topic) == 0)
            throw Error("--ignore " + topic, "there is no such field", "choose from " + topics());
}

Fields fields_for(const Packets& packets, const Indices& wanted, std::span<const std::string> ignored) {
    // An IP packet's Ethernet addresses are only those of the last hop.
    const bool lacks_ip =
        std::ranges::any_of(wanted, [&](uint32_t i) { return packets[i].layers.protocol == Layers::none; });
    const auto suits = [&](const Field& field) {
        if (field.place == Place::frame) return lacks_ip && packets.are_all_ethernet();
        if (field.place == Place::frame_length) return packets.are_all_ethernet();
        if (field.place == Place::vlan) return packets.may_all_have_tags();
        return field.protocol == any_kind ||
               std::ranges::any_of(wanted, [&](uint32_t i) { return packets[i].layers.protocol == field.protocol; });
    };
    Fields fields;
    for (const Field& field : all_fields())
        if (suits(field) && std::ranges::none_of(ignored, [&](auto& topic) { return is_ignored(field, topic); }))
            fields.push_back(&field);
    return fields;
}

std::string topics() { return fmt::format("{}", fmt::join(topic_list(), ", ")); }

}  // namespace weir::learn
