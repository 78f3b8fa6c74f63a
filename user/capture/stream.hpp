// Bytes that come in order, from a file or a pipe, or out of a decompressor.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "user/capture/input.hpp"
#include "vm/base/bytes.hpp"

namespace weir {

/// Thrown out of a read once a stop is requested, so that no layer takes that for the input's end.
struct Stopped : std::exception {};

class Stream {
public:
    explicit Stream(std::string name) : name_(std::move(name)) {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    virtual ~Stream() = default;

    /// For messages, whose offsets count this stream's bytes.
    const std::string& name() const { return name_; }

    /// Waits for the next bytes, and takes as many as have come. Returns 0 at the end.
    size_t read(std::span<uint8_t> into);
    /// The next `size` bytes, or fewer at the end, which are left to be read. They last until the next call.
    Bytes peek(size_t size);
    /// Drops bytes that `peek` has shown.
    void skip(size_t size) { taken_ += size; }
    /// How much `peek` can show without waiting.
    size_t held() const { return ahead_.size() - taken_; }

private:
    virtual size_t fetch(std::span<uint8_t> into) = 0;

    std::string name_;
    std::vector<uint8_t> ahead_;
    size_t taken_ = 0;  ///< Of `ahead_`.
};

/// An input's own bytes.
class PlainStream final : public Stream {
public:
    PlainStream(Input& input, const Stop& stop) : Stream(input.name()), input_(input), stop_(stop) {}

    /// `action` runs whenever a read is about to wait.
    void before_waiting(std::function<void()> action) { before_waiting_ = std::move(action); }

private:
    size_t fetch(std::span<uint8_t> into) override;

    Input& input_;
    const Stop& stop_;
    std::function<void()> before_waiting_;
    uint64_t offset_ = 0;
};

}  // namespace weir
