#pragma once

#include <optional>

#include "user/capture/codecs.hpp"
#include "user/capture/read_buffer.hpp"
#include "user/capture/stream.hpp"
#include "vm/base/error.hpp"

namespace weir {

/// What a compressed stream holds, over all its members. Whatever can be decoded is given out before any wait for more,
/// and before the `Error` for a cut or a wrong checksum.
class Decompressor final : public Stream {
public:
    explicit Decompressor(Stream& source);

private:
    static constexpr size_t read_size = 128 << 10;

    size_t fetch(std::span<uint8_t> into) override;
    /// Adds to what is waiting. Returns false at the source's end.
    bool refill();
    /// Returns false if there is no other.
    bool start_member();
    Error error(std::string_view cause) const;

    Stream& source_;
    ReadBuffer buffer_{read_size};
    Bytes waiting_;      ///< In `buffer_`, and not yet decoded.
    uint64_t read_ = 0;  ///< From the source.
    const Compression* compression_ = nullptr;
    std::unique_ptr<Codec> codec_;  ///< Null between members.
    std::optional<Error> failure_;
};

}  // namespace weir
