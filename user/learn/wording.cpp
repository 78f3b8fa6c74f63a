// Rules as an engineer would type them.
#include <fmt/format.h>
#include <linux/if_ether.h>
#include <netinet/in.h>

#include <algorithm>
#include <map>

#include "user/filter/protocols.hpp"
#include "user/filter/syntax/addresses.hpp"
#include "user/learn/rules.hpp"

namespace weir::learn {
namespace {

using Names = std::map<uint32_t, std::string_view>;

std::string named(const Names& names, uint32_t number, const std::string& otherwise) {
    const auto name = names.find(number);
    return name == names.end() ? otherwise : std::string(name->second);
}

std::string flags_text(uint32_t flags) {
    constexpr std::string_view names[] = {"tcp-fin", "tcp-syn", "tcp-rst", "tcp-push",
                                          "tcp-ack", "tcp-urg", "tcp-ece", "tcp-cwr"};
    std::vector<std::string_view> set;
    for (size_t bit = 0; bit < std::size(names); ++bit)
        if (flags >> bit & 1) set.push_back(names[bit]);
    if (set.size() > 1) return fmt::format("({})", fmt::join(set, "|"));
    return set.empty() ? "0" : std::string(set.front());
}

std::string icmp_type_text(const Field& field, uint32_t type) {
    const Names over_ip4{{0, "icmp-echoreply"}, {3, "icmp-unreach"},   {5, "icmp-redirect"},
                         {8, "icmp-echo"},      {11, "icmp-timxceed"}, {13, "icmp-tstamp"}};
    const Names over_ip6{{1, "icmp6-destinationunreach"}, {2, "icmp6-packettoobig"},
                         {3, "icmp6-timeexceeded"},       {128, "icmp6-echo"},
                         {129, "icmp6-echoreply"},        {133, "icmp6-routersolicit"},
                         {134, "icmp6-routeradvert"},     {135, "icmp6-neighborsolicit"},
                         {136, "icmp6-neighboradvert"}};
    return named(field.ether_type == ETH_P_IP ? over_ip4 : over_ip6, type, std::to_string(type));
}

std::string address_text(const Test& test) {
    filter::Prefix prefix{.length = static_cast<uint8_t>(test.prefix_length()), .is_ip6 = test.field->size == 16};
    for (unsigned i = 0; i < prefix.word_count(); ++i)
        prefix.words[i] = static_cast<uint32_t>(test.low >> 32 * (prefix.word_count() - 1 - i));
    return fmt::format("{} {}", test.is_exact() ? "host" : "net", filter::to_string(prefix));
}

std::string station_text(Value address) {
    std::array<uint8_t, ETH_ALEN> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(address >> 8 * (bytes.size() - 1 - i));
    return fmt::format("{:02x}", fmt::join(bytes, ":"));
}

std::string range_text(const Test& test) {
    const bool is_frame = test.field->form == Field::Form::frame_length;
    const std::string& name = test.field->text;
    const std::string from = is_frame ? fmt::format("greater {}", test.low) : fmt::format("{} >= {}", name, test.low);
    const std::string to = is_frame ? fmt::format("less {}", test.high) : fmt::format("{} <= {}", name, test.high);
    return test.high == test.field->largest() ? from : test.low == 0 ? to : from + " and " + to;
}

/// Leaves out the `not` of a primitive.
std::string bare_text(const Test& test) {
    const Field& field = *test.field;
    const auto number = static_cast<uint32_t>(test.low);
    const auto compared = [&](const auto& value) {
        return fmt::format("{} {} {}", field.text, test.negated ? "!=" : "=", value);
    };
    switch (field.form) {
    case Field::Form::ether_type:
        return named({{ETH_P_IP, "ip"}, {ETH_P_IPV6, "ip6"}, {ETH_P_ARP, "arp"}, {ETH_P_RARP, "rarp"}}, number,
                     fmt::format("ether proto {:#06x}", number));
    case Field::Form::protocol:
        return named({{IPPROTO_TCP, "tcp"},
                      {IPPROTO_UDP, "udp"},
                      {IPPROTO_SCTP, "sctp"},
                      {IPPROTO_ICMP, "icmp"},
                      {IPPROTO_ICMPV6, "icmp6"},
                      {IPPROTO_IGMP, "igmp"},
                      {IPPROTO_ESP, "esp"}},
                     number, fmt::format("proto {}", number));
    case Field::Form::address: return field.text + address_text(test);
    case Field::Form::port:
        return test.is_exact() ? fmt::format("{}port {}", field.text, number)
                               : fmt::format("{}portrange {}-{}", field.text, number, test.high);
    case Field::Form::vlan: return fmt::format("vlan {}", number);
    case Field::Form::station: return field.text + ' ' + station_text(test.low);
    case Field::Form::keyword: return field.text;
    case Field::Form::frame_length:
    case Field::Form::quantity: return test.is_exact() ? compared(number) : range_text(test);
    case Field::Form::number: return compared(number);
    case Field::Form::bytes: return compared(fmt::format("{:#0{}x}", number, 2 + 2 * field.size));
    case Field::Form::bit: return fmt::format("{} {} 0", field.text, (number != 0) != test.negated ? "!=" : "=");
    case Field::Form::tcp_flags: return compared(flags_text(number));
    case Field::Form::icmp_type: return compared(icmp_type_text(field, number));
    }
    std::abort();
}

/// Whether `other` can hold only where `test` does, as `tcp[13] = 2` can only for `tcp`.
bool is_implied_by(const Test& test, const Test& other) {
    if (test.negated || (other.negated && other.field->is_primitive())) return false;
    if (test.field->form == Field::Form::protocol) return other.field->protocol == test.low;
    const bool may_be_arp = other.field->form == Field::Form::address && other.field->ether_type == ETH_P_IP;
    return test.field->form == Field::Form::ether_type && other.field->ether_type == test.low && !may_be_arp;
}

/// The protocol, then ports, then addresses, then the rest by price.
int rank_of(const Test& test) {
    constexpr int per_step = 100;
    const Field& field = *test.field;
    const int step = field.price == price::protocol         ? (field.form == Field::Form::protocol)
                     : test.negated || !field.is_endpoint() ? 4
                     : field.form == Field::Form::port      ? 2
                                                            : 3;
    return step * per_step + (step == 4 ? test.price() : static_cast<int>(field.side));
}

std::vector<std::string> phrases_of(const Rule& rule) {
    Rule tests = rule;
    std::ranges::stable_sort(tests, {}, rank_of);
    std::vector<std::string> phrases;
    for (size_t i = 0; i < tests.size(); ++i) {
        const Test& test = tests[i];
        const bool qualifies_port = test.field->form == Field::Form::protocol && !test.negated &&
                                    filter::has_ports(test.low) && i + 1 < tests.size() &&
                                    tests[i + 1].field->form == Field::Form::port && !tests[i + 1].negated;
        if (qualifies_port)
            phrases.push_back(to_text(test) + ' ' + to_text(tests[++i]));
        else if (std::ranges::none_of(rule, [&](const Test& other) { return is_implied_by(test, other); }))
            phrases.push_back(to_text(test));
    }
    return phrases;
}

std::string all_of_text(const Rule& rule) { return fmt::format("{}", fmt::join(phrases_of(rule), " and ")); }

}  // namespace

std::string to_text(const Test& test) {
    return test.negated && test.field->is_primitive() ? "not " + bare_text(test) : bare_text(test);
}

std::string to_text(const Rules& rules) {
    const Rule common = common_tests(rules);
    std::vector<std::string> alternatives;
    for (Rule rule : rules) {
        std::erase_if(rule, [&](const Test& test) { return std::ranges::count(common, test) != 0; });
        if (rule.empty()) return all_of_text(common);
        // `and` binds no more tightly than `or`.
        const std::string text = all_of_text(rule);
        alternatives.push_back(text.find(" and ") == text.npos ? text : '(' + text + ')');
    }
    std::ranges::sort(alternatives);
    const std::string choice = fmt::format("{}", fmt::join(alternatives, " or "));
    return common.empty() ? choice : fmt::format("{} and ({})", all_of_text(common), choice);
}

}  // namespace weir::learn
