#include "user/filter/syntax/values.hpp"

#include <fmt/core.h>
#include <linux/if_ether.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "user/filter/protocols.hpp"
#include "user/filter/syntax/addresses.hpp"

namespace weir::filter {
namespace {

using Form = decltype(Clause::form);
using Role = Keyword::Role;

std::optional<Side> parse_side(Tokens& tokens) {
    const Token& first = tokens.take();
    if (!first.is("src") && !first.is("dst")) return std::nullopt;
    const Keyword* const connective = tokens.peek().keyword;
    if (!connective || !connective->is_connective() || !tokens.peek(1).is(first.is("src") ? "dst" : "src"))
        return first.is("src") ? Side::source : Side::destination;
    tokens.take();
    tokens.take();
    return connective->role == Role::conjunction ? Side::both : Side::either;
}

class ValueParser {
public:
    ValueParser(Tokens& tokens, const Qualifiers& qualifiers, ListReader& lists)
        : tokens_(tokens), qualifiers_(qualifiers), lists_(lists), first_(tokens.position()), value_(tokens.take()) {
        if (tokens_.take("/")) length_ = tokens_.take_number("the prefix's length");
        if (length_ || !tokens_.take("mask")) return;
        const std::optional<Prefix> mask = parse_address(tokens_.peek().text);
        if (!mask || mask->is_ip6 || mask->length == 8) tokens_.fail_expecting("a mask", "write one as 255.255.0.0");
        tokens_.take();
        length_ = std::countl_one(mask->words[0]);
        has_odd_mask_ = std::popcount(mask->words[0]) != static_cast<int>(*length_) || !value_is_dotted();
    }

    Clause run() {
        Form form = qualifiers_.side && !has_odd_mask_ ? native_form() : Foreign{};
        if (is_list() && std::holds_alternative<Foreign>(form))
            fail("a list cannot follow these qualifiers", "write: host @FILE, net @FILE or port @FILE");
        return {std::move(form), tokens_.text_since(first_), is_list() ? "" : words()};
    }

private:
    Form native_form() {
        const std::string_view kind = qualifiers_.kind;
        if (kind == "host" || kind == "net") return !protocol() || has_role(Role::network) ? addresses() : Foreign{};
        if (length_) return Foreign{};
        if (kind == "port" || kind == "portrange") return ports();
        return kind == "gateway" || is_list() ? Foreign{} : protocol_number();
    }

    Form addresses() {
        Addresses result{ether_type(), *qualifiers_.side, is_list() ? lists_.prefixes(path()) : prefixes()};
        if (result.ether_type != 0)
            std::erase_if(result.values, [&](auto& prefix) { return prefix.is_ip6 != (ether_type() == ETH_P_IPV6); });
        if (is_list()) return length_ ? Form(Foreign{}) : std::move(result);
        if (result.values.empty()) return Foreign{};
        if (result.side != Side::both || result.values.size() == 1) return result;
        Group each{Group::Kind::any};  // Both ends must be the same one of a name's addresses.
        for (const Prefix& host : result.values)
            each.operands.push_back({Addresses{result.ether_type, result.side, {host}}, value_.text});
        return each;
    }

    /// Empty if libpcap is to say what is wrong.
    std::vector<Prefix> prefixes() const {
        const bool is_network = qualifiers_.kind == "net";
        if (const std::optional<uint32_t> number = value_.number()) {
            if (length_)
                fail("syntax error: a prefix needs dots", fmt::format("write: {}.0.0.0/{}", *number, *length_));
            return {is_network ? numbered_network(*number) : Prefix{{*number}}};
        }
        std::optional<Prefix> prefix =
            value_is_dotted() || is_colon_separated() ? parse_address(value_.text) : std::nullopt;
        if (!prefix) return length_ ? std::vector<Prefix>{} : named_prefixes(is_network);
        if (!length_) return {*prefix};
        if (const std::string fault = set_length(*prefix, *length_); !fault.empty()) fail(fault);
        if (!is_network && !(prefix->is_ip6 && prefix->is_host()))
            fail("a host has no mask", "write: net " + to_string(*prefix));
        return {*prefix};
    }

    std::vector<Prefix> named_prefixes(bool is_network) const {
        if (is_colon_separated()) fail("it is not an IPv6 address", "for a MAC address, write: ether host ADDRESS");
        if (std::ranges::all_of(value_.text, [](unsigned char c) { return std::isdigit(c) != 0 || c == '.'; }))
            fail("it is not an IPv4 address", "write four numbers from 0 to 255");
        if (is_network) {
            if (const std::optional<Prefix> network = network_named(name())) return {*network};
            fail(fmt::format("unknown network '{}'", excerpt(name())), "write its prefix, as in: net 192.0.2.0/24");
        }
        std::vector<Prefix> hosts = hosts_named(name());
        if (hosts.empty()) fail_as_unknown("host", "check the name, or write its address");
        return hosts;
    }

    Form ports() {
        if (protocol() && !(has_role(Role::transport) && has_ports(protocol()->number))) return Foreign{};
        Ports result{static_cast<uint8_t>(protocol() ? protocol()->number : 0), *qualifiers_.side};
        if (is_list()) {
            result.values = lists_.ports(path());
        } else if (const std::optional<uint32_t> number = value_.number()) {
            if (*number > UINT16_MAX) fail(fmt::format("illegal port number {}", *number), "ports go up to 65535");
            result.values = {{static_cast<uint16_t>(*number), static_cast<uint16_t>(*number)}};
        } else {
            const Service service = named_service();
            if (service.protocol != 0 && result.protocol != 0 && service.protocol != result.protocol) return Foreign{};
            result = {std::max(result.protocol, service.protocol), result.side, {service.ports}};
        }
        return result;
    }

    Service named_service() const {
        const bool is_range = qualifiers_.kind == "portrange";
        if (const std::optional<Service> service = service_named(name(), is_range)) return *service;
        if (is_range) fail_as_unknown("range of ports", "write two ports up to 65535, as in: portrange 6000-6063");
        fail_as_unknown("port", service_named(name(), true) ? "write: portrange " + name() : "write its number");
    }

    Form protocol_number() const {
        std::optional<uint32_t> number = value_.number();
        if (has_role(Role::link) && qualifiers_.kind == "proto" && number && is_tag_type(*number))
            return OuterType{static_cast<uint16_t>(*number)};
        if (protocol() && !has_role(Role::network)) return Foreign{};
        if (!number) number = protocol_named(name());
        if (!number) return Foreign{};
        if (qualifiers_.kind == "proto" || ether_type() == ETH_P_IPV6) return IpProtocol{ether_type(), *number};
        if (protocol()) return Foreign{};
        return Group{Group::Kind::any,
                     {{Foreign{}, value_.text, "ip " + words()},
                      {IpProtocol{ETH_P_IPV6, *number}, value_.text, "ip6 " + words()}}};
    }

    const Keyword* protocol() const { return qualifiers_.protocol; }
    bool has_role(Role role) const { return protocol() && protocol()->role == role; }
    uint16_t ether_type() const { return protocol() ? protocol()->ether_type : 0; }
    std::string words() const { return qualifiers_.words + tokens_.words_since(first_); }

    bool is_list() const { return value_.kind == Token::Kind::list; }
    bool value_is_dotted() const { return value_.text.find('.') != value_.text.npos && !is_colon_separated(); }
    bool is_colon_separated() const { return value_.text.find(':') != value_.text.npos; }
    std::string name() const { return std::string(value_.text.substr(value_.text.starts_with('\\'))); }
    std::string path() const {
        const std::string_view text = value_.text;
        if (text.size() == 1)
            fail("syntax error: '@' needs a file's name", "write it straight after, as in: @hosts.txt");
        return std::string(text[1] == '"' ? text.substr(2, text.size() - 3) : text.substr(1));
    }

    [[noreturn]] void fail(std::string_view cause, std::string_view remedy = {}) const {
        tokens_.fail(tokens_.text_since(first_), cause, remedy);
    }
    [[noreturn]] void fail_as_unknown(std::string_view what, std::string_view remedy) const {
        const Keyword* const meant = keyword_like(value_.text);
        fail(fmt::format("unknown {} '{}'", what, excerpt(name())),
             meant ? fmt::format("did you mean '{}'?", meant->text) : std::string(remedy));
    }

    Tokens& tokens_;
    const Qualifiers& qualifiers_;
    ListReader& lists_;
    size_t first_;
    const Token& value_;
    std::optional<uint32_t> length_;
    bool has_odd_mask_ = false;  ///< One that makes no prefix.
};

}  // namespace

std::optional<Qualifiers> parse_qualifiers(Tokens& tokens) {
    const size_t first = tokens.position();
    const bool has_protocol = tokens.peek().keyword && tokens.peek().keyword->is_protocol();
    if (const Token& next = tokens.peek(has_protocol); !next.is(Role::direction) && !next.is(Role::kind))
        return std::nullopt;
    Qualifiers qualifiers{has_protocol ? tokens.take().keyword : nullptr};
    const bool has_direction = tokens.peek().is(Role::direction);
    if (has_direction) qualifiers.side = parse_side(tokens);
    if (tokens.peek().is(Role::kind)) qualifiers.kind = tokens.take().spelling();
    if (has_direction && qualifiers.kind.starts_with("proto"))
        tokens.fail(tokens.text_since(first), "syntax error: a protocol has no direction", "leave the direction out");
    qualifiers.words = tokens.words_since(first);
    return qualifiers;
}

Clause parse_value(Tokens& tokens, const Qualifiers& qualifiers, ListReader& lists) {
    return ValueParser(tokens, qualifiers, lists).run();
}

}  // namespace weir::filter
