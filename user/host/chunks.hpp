// Letters in pieces that a broker will take.
#pragma once

#include <functional>
#include <list>

#include "user/agent/crypto.hpp"

namespace weir::host {

struct Chunk {
    static constexpr size_t max_bytes = 512 << 10;

    agent::Nonce letter{};  ///< New for each sending, so that two of them never mix.
    uint16_t index = 0;
    uint16_t count = 0;
    agent::Blob bytes;
    WEIR_FIELDS(letter, index, count, bytes)
};

/// Calls `send` with each encoded chunk.
void send_in_chunks(Bytes letter, const std::function<void(Bytes)>& send);

/// Anyone can send chunks, so it holds a bounded amount, and forgets the letters that have waited longest.
class Reassembly {
public:
    /// Returns the letter that this completes. What is no chunk is ignored.
    std::optional<agent::Blob> add(Bytes encoded);

private:
    struct Partial {
        agent::Nonce letter;
        uint16_t count;
        std::map<uint16_t, agent::Blob> chunks;
    };

    void forget(std::list<Partial>::iterator partial);

    std::list<Partial> partials_;  ///< The one that grew last is first.
    size_t held_ = 0;              ///< Chunks.
};

}  // namespace weir::host
