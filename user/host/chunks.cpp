#include "user/host/chunks.hpp"

#include <algorithm>

#include "user/agent/limits.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

constexpr size_t chunks_for(size_t size) { return size == 0 ? 1 : (size - 1) / Chunk::max_bytes + 1; }

constexpr size_t max_chunks = chunks_for(agent::max_letter_size);

std::optional<Chunk> chunk_in(Bytes encoded) try {
    auto chunk = agent::decode<Chunk>(encoded, "a chunk");
    if (chunk.index >= chunk.count || chunk.count > max_chunks || chunk.bytes.size() > Chunk::max_bytes)
        return std::nullopt;
    return chunk;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace

void send_in_chunks(Bytes letter, const std::function<void(Bytes)>& send) {
    for (Chunk chunk{agent::random_nonce(), 0, static_cast<uint16_t>(chunks_for(letter.size()))};
         chunk.index < chunk.count; ++chunk.index) {
        const Bytes piece = letter.first(std::min(letter.size(), Chunk::max_bytes));
        letter = letter.subspan(piece.size());
        chunk.bytes.assign(piece.begin(), piece.end());
        send(agent::encode(chunk));
    }
}

std::optional<agent::Blob> Reassembly::add(Bytes encoded) {
    auto chunk = chunk_in(encoded);
    if (!chunk) return std::nullopt;
    if (chunk->count == 1) return std::move(chunk->bytes);

    while (held_ >= 4 * max_chunks) forget(std::prev(partials_.end()));
    if (const auto found = std::ranges::find(partials_, chunk->letter, &Partial::letter); found != partials_.end())
        partials_.splice(partials_.begin(), partials_, found);
    else
        partials_.push_front({chunk->letter, chunk->count});
    Partial& partial = partials_.front();
    if (chunk->count != partial.count) return std::nullopt;
    held_ += partial.chunks.emplace(chunk->index, std::move(chunk->bytes)).second;
    if (partial.chunks.size() < partial.count) return std::nullopt;

    agent::Blob letter;
    for (const auto& [index, bytes] : partial.chunks) letter.insert(letter.end(), bytes.begin(), bytes.end());
    forget(partials_.begin());
    return letter;
}

void Reassembly::forget(std::list<Partial>::iterator partial) {
    held_ -= partial->chunks.size();
    partials_.erase(partial);
}

}  // namespace weir::host
