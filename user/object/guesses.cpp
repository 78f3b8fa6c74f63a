#include "user/object/guesses.hpp"

#include <algorithm>

namespace weir::object {
namespace {

bool names_quantity(std::string_view name) {
    return mentions(name, {"ack",  "bytes",   "check",     "cookie", "count", "csum",   "flags", "hash",    "id",
                           "idx",  "ifindex", "index",     "label",  "len",   "length", "mark",  "packets", "pkts",
                           "port", "ports",   "prefixlen", "proto",  "seq",   "spi",    "vni"});
}

bool names_address(std::string_view name) {
    return mentions(name, {"addr", "address", "addresses", "addrs",    "daddr",   "dest", "destination", "dip",
                           "dmac", "dst",     "eth",       "ethernet", "gateway", "ip",   "ips",         "ipv",
                           "mac",  "saddr",   "sip",       "smac",     "source",  "src",  "vip"});
}

}  // namespace

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
    while (!name.empty()) {
        std::string_view part = name.substr(0, name.find_first_of("_."));
        name.remove_prefix(std::min(name.size(), part.size() + 1));
        part = part.substr(0, part.find_last_not_of("0123456789") + 1);
        if (std::ranges::find(words, part) != words.end()) return true;
    }
    return false;
}

bool is_byte_array(const Field& field) {
    return field.type().kind == BtfType::Kind::array && field.element(0).is_word() && field.element(0).bits() == 8;
}

bool is_address(const Field& field) {
    const BtfType& type = field.type();
    if (field.bit_size != 0 || !is_address_size(type.size) || field.is_string()) return false;
    if (type.has_fields() && type.name.ends_with("addr") && type.name != "sockaddr") return true;
    if (names_quantity(field.name)) return false;
    if (type.kind == BtfType::Kind::integer)
        return !type.is_signed && (field.is_big_endian() || names_address(field.name));
    const bool is_one_thing = type.kind == BtfType::Kind::union_ || is_byte_array(field) ||
                              (type.kind == BtfType::Kind::array && type.size == 16 && type.count >= 4);
    return is_one_thing && names_address(field.name);
}

}  // namespace weir::object
