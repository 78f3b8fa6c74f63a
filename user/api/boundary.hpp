// Where C meets C++: arguments are checked on the way in, and exceptions become statuses on the way out.
#pragma once

#include <string>
#include <vector>

#include "user/api/weir.h"
#include "vm/jit/engine.hpp"

namespace weir::api {

/// An error that has a status of its own. Any other exception is `WEIR_FAILED`.
struct Failure {
    weir_status status;
    std::string message;
};

/// Makes `literal` this thread's error. It does not allocate, so it suits answers that are routine.
weir_status fail(weir_status status, const char* literal);
/// The same for the exception that is being handled.
weir_status fail_with_exception();

/// Runs the body of a call. That returns a status, or nothing for `WEIR_OK`.
template <class Body>
weir_status guarded(const Body& body) try {
    if constexpr (std::is_void_v<decltype(body())>)
        return body(), WEIR_OK;
    else
        return body();
} catch (...) {
    return fail_with_exception();
}

[[noreturn]] void misuse(std::string_view place, std::string_view cause, std::string_view remedy = {});

template <class Pointee>
Pointee* not_null(Pointee* pointer, const char* name) {
    if (!pointer) misuse(name, "it is null");
    return pointer;
}

/// The body of a call that makes a handle.
template <class Handle, class Make>
weir_status made(Handle** handle, const Make& make) {
    return guarded([&] {
        *not_null(handle, "the place for the handle") = nullptr;
        *handle = make();
    });
}

void check_flags(unsigned flags, unsigned allowed);
EngineKind engine_for(unsigned flags);
/// From a list that ends with null, or is null.
std::vector<std::string> strings_in(const char* const* list);

/// `results` is where its verdicts will go.
Batch checked_batch(const weir_batch* batch, const uint32_t* results);
/// Every bit that is set in any of them: one quick pass tells whether any word needs a closer look.
uint32_t all_bits(std::span<const uint32_t> words);

}  // namespace weir::api
