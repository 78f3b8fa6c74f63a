// The compressed formats, each through its own library.
#pragma once

#include <memory>
#include <string_view>

#include "vm/base/bytes.hpp"

namespace weir {

/// Decodes one of the members, or frames, of which a compressed file is a sequence.
class Codec {
public:
    /// What a member may ask for. `zstd --long=31` needs this much.
    static constexpr unsigned max_window_bits = 31;

    enum class Status : uint8_t { more, ended, failed };

    Codec() = default;
    Codec(const Codec&) = delete;
    Codec& operator=(const Codec&) = delete;
    virtual ~Codec() = default;

    /// Moves `in` past what it takes and `out` past what it gives, even if it fails.
    virtual Status decode(Bytes& in, std::span<uint8_t>& out) = 0;

    /// Why it failed.
    std::string_view cause() const { return cause_; }

protected:
    Status failure(std::string_view cause) {
        cause_ = cause;
        return Status::failed;
    }

private:
    std::string_view cause_;
};

struct Compression {
    static constexpr size_t signature_size = 5;

    std::string_view name;
    std::unique_ptr<Codec> (*start)();

    /// The one that a file or member with these first bytes has, or null.
    static const Compression* of(Bytes start);
};

}  // namespace weir
