// Where a packet's secrets lie. Added code works that out as the packet arrives, before the program can change it.
#pragma once

#include "vm/rewrite/editor.hpp"

namespace weir {

/// Each span is two 32-bit offsets in the first function's stack: of its first byte, and of the byte after its last.
struct SecretSpans {
    static constexpr unsigned max_tags = 4;
    static constexpr unsigned max_extensions = 6;
    /// No header that the parser knows reaches beyond this.
    static constexpr uint32_t deepest_header = 14 + 4 * max_tags + 40 + 2048 * max_extensions + 60;
    static constexpr uint32_t link_addresses = 12;
    static constexpr int to_end = 8;  ///< From a span's first offset to its second.

    /// A first offset alone. From there on is the payload if that is secret, or else what could not be parsed.
    Address rest;
    std::vector<Address> in_headers;
};

/// Room in the first function's stack for 32-bit offsets, `to_end` apart.
Address reserve_offsets(Editor& editor, uint32_t count);

/// Adds the parser to the program's entry. It reads the packet with `reader`, one of the load_bytes helpers.
SecretSpans find_secret_spans(Editor& editor, PacketParts secret, int32_t reader);

}  // namespace weir
