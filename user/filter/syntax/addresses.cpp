#include "user/filter/syntax/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <pcap/pcap.h>
// This one needs the one above.
#include <pcap/namedb.h>

#include <algorithm>
#include <memory>

#include "user/filter/syntax/tokens.hpp"
#include "vm/base/bytes.hpp"
#include "vm/base/digits.hpp"

namespace weir::filter {
namespace {

Prefix host_at(const void* bytes, bool is_ip6) {
    Prefix host{.length = static_cast<uint8_t>(is_ip6 ? 128 : 32), .is_ip6 = is_ip6};
    for (size_t i = 0; i < host.word_count(); ++i)
        host.words[i] = load_big_endian<uint32_t>(static_cast<const uint8_t*>(bytes) + 4 * i);
    return host;
}

std::optional<Prefix> parse_ip6(std::string_view text) {
    char terminated[INET6_ADDRSTRLEN] = {};
    in6_addr address{};
    if (text.copy(terminated, sizeof terminated - 1) < text.size() || text.find('\0') != text.npos) return std::nullopt;
    return inet_pton(AF_INET6, terminated, &address) == 1 ? std::optional(host_at(&address, true)) : std::nullopt;
}

}  // namespace

std::optional<Prefix> parse_address(std::string_view text) {
    if (text.find(':') != text.npos) return parse_ip6(text);
    for (Prefix prefix{.length = 8}; prefix.length <= 32; prefix.length += 8) {
        const size_t dot = text.find('.');
        const std::optional<uint32_t> byte = whole_number(text.substr(0, dot));
        if (!byte || *byte > UINT8_MAX) break;
        prefix.words[0] |= *byte << (32 - prefix.length);
        if (dot == text.npos) return prefix;
        text.remove_prefix(dot + 1);
    }
    return std::nullopt;
}

Prefix numbered_network(uint32_t number) {
    const int shift = number == 0 ? 0 : std::countl_zero(number) / 8 * 8;
    return {{number << shift}, static_cast<uint8_t>(32 - shift)};
}

std::string set_length(Prefix& prefix, uint32_t length) {
    if (const uint32_t most = 32 * prefix.word_count(); length > most)
        return fmt::format("a prefix of this address has at most {} bits", most);
    const auto given = prefix.words;
    prefix.length = length;
    for (unsigned i = 0; i < prefix.word_count(); ++i) prefix.words[i] &= prefix.mask(i);
    if (prefix.words == given) return "";
    return fmt::format("it has bits set past its prefix; did you mean {}?", to_string(prefix));
}

std::string to_string(const Prefix& prefix) {
    std::array<uint32_t, 4> bytes{};
    std::ranges::transform(prefix.words, bytes.begin(), swap_bytes<uint32_t>);
    char text[INET6_ADDRSTRLEN];
    inet_ntop(prefix.is_ip6 ? AF_INET6 : AF_INET, bytes.data(), text, sizeof text);
    return prefix.is_host() ? text : fmt::format("{}/{}", text, prefix.length);
}

std::vector<Prefix> hosts_named(const std::string& name) {
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> found(pcap_nametoaddrinfo(name.c_str()), freeaddrinfo);
    std::vector<Prefix> hosts;
    for (const addrinfo* entry = found.get(); entry; entry = entry->ai_next) {
        if (entry->ai_family == AF_INET)
            hosts.push_back(host_at(&reinterpret_cast<const sockaddr_in*>(entry->ai_addr)->sin_addr, false));
        if (entry->ai_family == AF_INET6)
            hosts.push_back(host_at(&reinterpret_cast<const sockaddr_in6*>(entry->ai_addr)->sin6_addr, true));
    }
    return hosts;
}

std::optional<Prefix> network_named(const std::string& name) {
    const uint32_t number = pcap_nametonetaddr(name.c_str());
    return number == 0 ? std::nullopt : std::optional(numbered_network(number));
}

std::optional<uint32_t> protocol_named(const std::string& name) {
    const int number = pcap_nametoproto(name.c_str());
    return number == PROTO_UNDEF ? std::nullopt : std::optional<uint32_t>(number);
}

std::optional<Service> service_named(const std::string& name, bool is_range) {
    int first = 0, last = 0, protocol = PROTO_UNDEF;
    if (is_range ? pcap_nametoportrange(name.c_str(), &first, &last, &protocol) == 0
                 : pcap_nametoport(name.c_str(), &first, &protocol) == 0)
        return std::nullopt;
    const auto [low, high] = std::minmax(first, is_range ? last : first);
    if (low < 0 || high > UINT16_MAX) return std::nullopt;
    return Service{{static_cast<uint16_t>(low), static_cast<uint16_t>(high)},
                   static_cast<uint8_t>(std::max(protocol, 0))};
}

}  // namespace weir::filter
