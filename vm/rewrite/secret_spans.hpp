// Where a packet's secrets lie. Added code works that out as the packet arrives, before the program can change it.
#pragma once

#include "vm/rewrite/editor.hpp"

namespace weir {

/// Its addresses are of 32-bit offsets into the packet, which lie in the first function's stack.
struct SecretSpans {
    static constexpr unsigned max_tags = 4;
    static constexpr unsigned max_extensions = 6;
    /// No header that the parser knows reaches beyond this.
    static constexpr uint32_t deepest_header = 14 + 4 * max_tags + 40 + 2048 * max_extensions + 60;
    static constexpr uint32_t link_addresses = 12;

    struct Span {
        Address end;                   ///< The byte after its last, or 0 if the packet has no such span.
        std::optional<Address> begin;  ///< Only if its size varies.
        int32_t size = 0;
    };

    /// From there on is the payload if that is secret, or else what could not be parsed.
    Address rest;
    std::vector<Span> in_headers;
};

/// Room in the first function's stack for an offset.
Address reserve_offset(Editor& editor);

/// Adds the parser to the program's entry. It reads the packet with `reader`, one of the load_bytes helpers.
SecretSpans find_secret_spans(Editor& editor, PacketParts secret, int32_t reader);

}  // namespace weir
