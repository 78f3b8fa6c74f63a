#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "user/api/boundary.hpp"
#include "user/filter/code/generate.hpp"
#include "user/filter/literal.hpp"
#include "user/filter/syntax/tokens.hpp"
#include "vm/jit/shortcut/shortcut.hpp"

namespace weir::api {
namespace {

constexpr filter::Outcomes outcomes{.selected = 1, .rejected = 0, .too_deep = 2};

struct Compiled {
    Verified program;
    std::string warnings;
};

/// An expression may be a stranger's, and an error about a list quotes the file.
void refuse_lists(std::string_view expression) {
    if (expression.find('@') == expression.npos) return;
    for (filter::Tokens tokens(expression); tokens.peek().kind != filter::Token::Kind::end; tokens.take())
        if (tokens.peek().kind == filter::Token::Kind::list)
            throw Error("filter", "the expression names a file, " + std::string(tokens.peek().text),
                        "compile it with WEIR_LISTS if it may read files");
}

Compiled compile_own(const char* expression, const Link& link) {
    auto [program, doubts, _] = filter::generate_whole(filter::Parsed(expression), {link}, outcomes);
    std::string warnings;
    for (const std::string& doubt : doubts) warnings += printable(doubt) + '\n';
    return {std::move(program), std::move(warnings)};
}

Compiled compile_expression(const char* expression, int link_type, unsigned flags) {
    check_flags(flags, WEIR_LITERAL | WEIR_LISTS | WEIR_SWAPPED | WEIR_INTERPRET | WEIR_EAGER);
    if (link_type < 0 || link_type > UINT16_MAX)
        misuse("link type " + std::to_string(link_type), "there is none such", "pass what pcap_datalink returns");
    // libpcap's code returns the handle's snap length. It also knows the link type by the number that files use.
    const PcapHandle handle =
        open_file_handle({.type = link_type, .swapped = (flags & WEIR_SWAPPED) != 0}, outcomes.selected);
    if (flags & WEIR_LITERAL) return {verify_filter(compile_literal(expression, *handle, true))};
    if (!(flags & WEIR_LISTS)) refuse_lists(expression);
    return compile_own(expression, link_of(*handle));
}

}  // namespace
}  // namespace weir::api

struct weir_filter {
    weir_filter(weir::api::Compiled compiled, weir::EngineKind kind)
        : matcher(kind == weir::EngineKind::interpreter ? long_way : sampling),
          program(std::move(compiled.program)),
          engine(program, kind),
          warnings(std::move(compiled.warnings)) {}

    /// Makes now what would otherwise wait until it is needed.
    void finish() const {
        if (matcher == sampling) take_shortcut({});
        constexpr size_t widest_lanes = 16;
        std::array<const uint8_t*, widest_lanes> data{};
        std::array<uint32_t, widest_lanes> empty{}, verdicts{};
        engine.run({data.data(), empty.data(), empty.data(), widest_lanes}, verdicts.data());
    }

    /// Only one thread may. The others meanwhile go the long way.
    void take_shortcut(std::vector<weir::jit::Sample> samples) const {
        matcher = long_way;
        shortcut = weir::jit::compile_shortcut(program, long_way, std::move(samples));
        if (shortcut) matcher = shortcut->entry<weir::jit::Matcher>();
    }

    static int sampling(const void* self, const uint8_t* data, uint32_t captured, uint32_t length) noexcept {
        const auto& filter = *static_cast<const weir_filter*>(self);
        try {
            auto samples = filter.sampler.offer({data, captured, length});
            if (!samples.empty()) filter.take_shortcut(std::move(samples));
        } catch (...) {
            // It gives the same answers.
            filter.matcher = long_way;
        }
        return long_way(self, data, captured, length);
    }

    static int long_way(const void* self, const uint8_t* data, uint32_t captured, uint32_t length) noexcept try {
        return static_cast<int>(static_cast<const weir_filter*>(self)->match(data, captured, length));
    } catch (...) {  // Only the interpreter can throw, and only for want of memory.
        weir::api::fail_with_exception();
        return 0;
    }

    uint32_t match(const uint8_t* data, uint32_t captured, uint32_t length) const {
        return settled(engine.run({data, std::min(captured, weir::max_packet_size), length}));
    }

    void match(const weir::Batch& batch, uint32_t* matches) const {
        if (weir::api::all_bits({batch.captured, batch.count}) >= weir::max_packet_size) [[unlikely]] {
            for (size_t i = 0; i < batch.count; ++i)
                matches[i] = match(batch.data[i], batch.captured[i], batch.length[i]);
            return;
        }
        // Lanes prefetch only far ahead, which would leave all of a small batch to wait for memory.
        for (const uint8_t* data : std::span(batch.data, std::min<size_t>(batch.count, 64))) {
            __builtin_prefetch(data);
            __builtin_prefetch(data + 64);
        }
        engine.run(batch, matches);
        if (weir::api::all_bits({matches, batch.count}) & weir::api::outcomes.too_deep) [[unlikely]]
            for (uint32_t& verdict : std::span(matches, batch.count)) verdict = settled(verdict);
    }

    uint32_t settled(uint32_t verdict) const {
        if (verdict != weir::api::outcomes.too_deep) [[likely]]
            return verdict;
        too_deep.fetch_add(1, std::memory_order_relaxed);
        return weir::api::outcomes.rejected;
    }

    mutable std::atomic<weir::jit::Matcher> matcher;
    mutable weir::jit::Sampler sampler;
    mutable std::optional<weir::jit::Executable> shortcut;
    const weir::Verified program;
    const weir::Engine engine;
    const std::string warnings;
    mutable std::atomic<uint64_t> too_deep = 0;
};

weir_status weir_filter_compile(weir_filter** filter, const char* expression, int link_type, unsigned flags) {
    using namespace weir::api;
    return made(filter, [&] {
        auto compiled = std::make_unique<weir_filter>(
            compile_expression(not_null(expression, "expression"), link_type, flags), engine_for(flags));
        if (flags & WEIR_EAGER) compiled->finish();
        return compiled.release();
    });
}

void weir_filter_free(weir_filter* filter) { delete filter; }

int weir_filter_match(const weir_filter* filter, const void* data, uint32_t captured, uint32_t length) {
    return filter->matcher.load(std::memory_order_acquire)(filter, static_cast<const uint8_t*>(data), captured, length);
}

weir_status weir_filter_match_batch(const weir_filter* filter, const weir_batch* batch, uint32_t* matches) {
    using namespace weir::api;
    return guarded([&] { not_null(filter, "filter")->match(checked_batch(batch, matches), matches); });
}

const char* weir_filter_warnings(const weir_filter* filter) { return filter->warnings.c_str(); }

uint64_t weir_filter_too_deep(const weir_filter* filter) { return filter->too_deep.load(std::memory_order_relaxed); }
