#include "user/capture/decompressor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace weir {

Decompressor::Decompressor(Stream& source)
    : Stream(source.name() + ", decompressed"), source_(source), waiting_(buffer_.place_for(0), 0) {}

Error Decompressor::error(std::string_view cause) const {
    return {fmt::format("{}: offset {}", source_.name(), read_ - waiting_.size()), cause};
}

bool Decompressor::refill() {
    const size_t kept = waiting_.size();
    uint8_t* const start = buffer_.place_for(read_ - kept);
    std::memmove(start, waiting_.data(), kept);
    waiting_ = {start, kept};
    const size_t added = source_.read({start + kept, read_size - kept});
    waiting_ = {start, kept + added};
    read_ += added;
    return added > 0;
}

bool Decompressor::start_member() {
    do {  // Tapes and xz pad members with zeros.
        waiting_ = {std::ranges::find_if(waiting_, [](uint8_t byte) { return byte != 0; }), waiting_.end()};
    } while (waiting_.size() < Compression::signature_size && refill());
    if (waiting_.empty()) return false;
    compression_ = Compression::of(waiting_);
    if (!compression_) throw error("damaged: something else follows the compressed data; every packet was read");
    codec_ = compression_->start();
    return true;
}

size_t Decompressor::fetch(std::span<uint8_t> into) {
    std::span<uint8_t> room = into;
    while (room.size() == into.size()) {
        if (failure_) throw Error(*failure_);
        if (!codec_ && !start_member()) return 0;
        const size_t offered = waiting_.size();
        const Codec::Status status = codec_->decode(waiting_, room);
        const bool is_starved = room.size() == into.size() && waiting_.size() == offered;
        if (status == Codec::Status::ended)
            codec_.reset();
        else if (status == Codec::Status::failed)
            failure_ = error(fmt::format("damaged {} data: {}; the packets before it may be damaged too",
                                         compression_->name, codec_->cause()));
        else if (is_starved && !refill())
            failure_ = error(fmt::format("truncated: the {} data stops short; every packet before that was read",
                                         compression_->name));
    }
    return into.size() - room.size();
}

}  // namespace weir
