#include "user/api/boundary.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <functional>
#include <numeric>

#include "vm/base/error.hpp"

namespace weir::api {
namespace {

static_assert(WEIR_PADDING == Batch::header_window);

thread_local const char* latest_error = "no call has failed";

weir_status fail_with_copy(weir_status status, const char* message) try {
    thread_local std::string copy;
    return fail(status, copy.assign(message).c_str());
} catch (const std::bad_alloc&) {
    return fail(status, "there was no memory to say why");
}

}  // namespace

weir_status fail(weir_status status, const char* literal) {
    latest_error = literal;
    return status;
}

weir_status fail_with_exception() try { throw; } catch (const Failure& failure) {
    return fail_with_copy(failure.status, failure.message.c_str());
} catch (const std::bad_alloc&) {
    return fail(WEIR_NO_MEMORY, "out of memory");
} catch (const std::exception& error) {
    return fail_with_copy(WEIR_FAILED, error.what());
} catch (const abi::__forced_unwind&) {
    throw;  // The thread is being cancelled, and glibc aborts if that is stopped.
} catch (...) {
    return fail(WEIR_FAILED, "a callback threw an exception");
}

void misuse(std::string_view place, std::string_view cause, std::string_view remedy) {
    throw Failure{WEIR_MISUSE, Error(place, cause, remedy).what()};
}

void check_flags(unsigned flags, unsigned allowed) {
    if (flags & ~allowed)
        misuse("flags", fmt::format("{:#x} has no meaning in this call", flags & ~allowed), "see <weir/weir.h>");
}

EngineKind engine_for(unsigned flags) { return flags & WEIR_INTERPRET ? EngineKind::interpreter : fastest_engine(); }

std::vector<std::string> strings_in(const char* const* list) {
    std::vector<std::string> strings;
    while (list && *list) strings.emplace_back(*list++);
    return strings;
}

Batch checked_batch(const weir_batch* batch, const uint32_t* results) {
    if (not_null(batch, "batch")->count == 0) return {};
    not_null(results, "the array for the results");
    return {not_null(batch->data, "batch.data"), not_null(batch->captured, "batch.captured"),
            not_null(batch->length, "batch.length"), batch->count, batch->is_padded != 0};
}

uint32_t all_bits(std::span<const uint32_t> words) {
    return std::accumulate(words.begin(), words.end(), 0U, std::bit_or());
}

}  // namespace weir::api

const char* weir_error() { return weir::api::latest_error; }
const char* weir_version() { return WEIR_VERSION; }
