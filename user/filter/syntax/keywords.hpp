// The reserved words of pcap-filter(7).
#pragma once

#include <cstdint>
#include <string_view>

namespace weir::filter {

struct Keyword {
    enum class Role : uint8_t {
        conjunction,
        disjunction,
        negation,
        link,       ///< `ether` and its synonyms.
        network,    ///< A protocol that `ether_type` names.
        transport,  ///< The IP protocol `number`. If `ether_type` is set, only over that version of IP.
        protocol,   ///< One that only libpcap knows.
        direction,
        kind,  ///< Of the value that follows, as `host` is.
        constant,
        length,
        other,
    };

    std::string_view text;
    Role role = Role::other;
    uint32_t number = 0;
    uint16_t ether_type = 0;

    bool is_protocol() const { return role >= Role::link && role <= Role::protocol; }
    bool is_connective() const { return role <= Role::disjunction; }
};

/// In either letter case. Null if it is not reserved.
const Keyword* keyword_named(std::string_view word);

/// The keyword that `word` is likely to be a slip for, or null.
const Keyword* keyword_like(std::string_view word);

}  // namespace weir::filter
