// Addresses, ports and protocols, from their spellings and their names.
#pragma once

#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// An IPv6 address, or one to four decimal bytes with dots between them, which make a prefix of that many.
std::optional<Prefix> parse_address(std::string_view text);

/// `net 10` is 10.0.0.0/8.
Prefix numbered_network(uint32_t number);

/// Gives the prefix another length. Returns what is wrong with that, or nothing.
std::string set_length(Prefix& prefix, uint32_t length);

std::string to_string(const Prefix& prefix);

/// Empty if the name is not known.
std::vector<Prefix> hosts_named(const std::string& name);
std::optional<Prefix> network_named(const std::string& name);
std::optional<uint32_t> protocol_named(const std::string& name);

struct Service {
    Range ports;
    uint8_t protocol;  ///< Or 0 if it is not tied to one.
};

/// Such as "ssh", or with `is_range`, "1-1023" or "ftp-data".
std::optional<Service> service_named(const std::string& name, bool is_range);

}  // namespace weir::filter
