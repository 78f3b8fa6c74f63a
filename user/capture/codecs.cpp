#include "user/capture/codecs.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

namespace weir {
namespace {

constexpr std::string_view corrupt_data = "the data is corrupt";

/// zlib, liblzma and libbz2 each have a structure with the same four fields.
template <class State, class Step>
auto step_between(State& state, Bytes& in, std::span<uint8_t>& out, const Step& step) {
    state.next_in = reinterpret_cast<decltype(state.next_in)>(const_cast<uint8_t*>(in.data()));
    state.avail_in = in.size();
    state.next_out = reinterpret_cast<decltype(state.next_out)>(out.data());
    state.avail_out = out.size();
    const auto result = step();
    in = in.last(state.avail_in);
    out = out.last(state.avail_out);
    return result;
}

class Gzip final : public Codec {
public:
    Gzip() {
        constexpr int with_gzip_header = 16;
        if (inflateInit2(&state_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
    }
    ~Gzip() override { inflateEnd(&state_); }

    Status decode(Bytes& in, std::span<uint8_t>& out) override {
        const int result = step_between(state_, in, out, [&] { return inflate(&state_, Z_NO_FLUSH); });
        if (result == Z_OK || result == Z_BUF_ERROR) return Status::more;
        return result == Z_STREAM_END ? Status::ended : failure(state_.msg ? state_.msg : corrupt_data);
    }

private:
    z_stream state_{};
};

class Xz final : public Codec {
public:
    Xz() {
        if (lzma_stream_decoder(&state_, uint64_t{1} << max_window_bits, 0) != LZMA_OK) throw std::bad_alloc();
    }
    ~Xz() override { lzma_end(&state_); }

    Status decode(Bytes& in, std::span<uint8_t>& out) override {
        const lzma_ret result = step_between(state_, in, out, [&] { return lzma_code(&state_, LZMA_RUN); });
        if (result == LZMA_OK || result == LZMA_BUF_ERROR) return Status::more;
        if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR) return failure("it needs too much memory");
        return result == LZMA_STREAM_END ? Status::ended : failure(corrupt_data);
    }

private:
    lzma_stream state_{};
};

class Bzip2 final : public Codec {
public:
    Bzip2() {
        if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    ~Bzip2() override { BZ2_bzDecompressEnd(&state_); }

    Status decode(Bytes& in, std::span<uint8_t>& out) override {
        const int result = step_between(state_, in, out, [&] { return BZ2_bzDecompress(&state_); });
        return result == BZ_OK ? Status::more : result == BZ_STREAM_END ? Status::ended : failure(corrupt_data);
    }

private:
    bz_stream state_{};
};

class Zstd final : public Codec {
public:
    Zstd() {
        if (!state_) throw std::bad_alloc();
        ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax, max_window_bits);
    }
    ~Zstd() override { ZSTD_freeDCtx(state_); }

    Status decode(Bytes& in, std::span<uint8_t>& out) override {
        ZSTD_inBuffer from{in.data(), in.size(), 0};
        ZSTD_outBuffer to{out.data(), out.size(), 0};
        const size_t result = ZSTD_decompressStream(state_, &to, &from);
        in = in.subspan(from.pos);
        out = out.subspan(to.pos);
        return ZSTD_isError(result) ? failure(ZSTD_getErrorName(result)) : result == 0 ? Status::ended : Status::more;
    }

private:
    ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

class Lz4 final : public Codec {
public:
    Lz4() {
        if (LZ4F_isError(LZ4F_createDecompressionContext(&state_, LZ4F_VERSION))) throw std::bad_alloc();
    }
    ~Lz4() override { LZ4F_freeDecompressionContext(state_); }

    Status decode(Bytes& in, std::span<uint8_t>& out) override {
        size_t taken = in.size();
        size_t given = out.size();
        const size_t result = LZ4F_decompress(state_, out.data(), &given, in.data(), &taken, nullptr);
        if (LZ4F_isError(result)) return failure(LZ4F_getErrorName(result));
        in = in.subspan(taken);
        out = out.subspan(given);
        return result == 0 ? Status::ended : Status::more;
    }

private:
    LZ4F_dctx* state_ = nullptr;
};

template <class Kind>
std::unique_ptr<Codec> start_codec() {
    return std::make_unique<Kind>();
}

}  // namespace

const Compression* Compression::of(Bytes start) {
    static constexpr Compression gzip{"gzip", start_codec<Gzip>}, zstd{"zstd", start_codec<Zstd>},
        xz{"xz", start_codec<Xz>}, lz4{"lz4", start_codec<Lz4>}, bzip2{"bzip2", start_codec<Bzip2>};
    const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
    if (text.starts_with("\x1f\x8b")) return &gzip;
    if (text.starts_with("\x28\xb5\x2f\xfd")) return &zstd;
    if (text.starts_with("\xfd\x37\x7a\x58\x5a")) return &xz;
    if (text.starts_with("\x04\x22\x4d\x18")) return &lz4;
    if (text.starts_with("BZh")) return &bzip2;
    // zstd and lz4 share a kind of frame that is only skipped, and pzstd starts with one.
    const bool is_skippable =
        start.size() >= 4 && (load<uint32_t>(start.data()) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return is_skippable ? &zstd : nullptr;
}

}  // namespace weir
