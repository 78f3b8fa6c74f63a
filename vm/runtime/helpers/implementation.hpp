// Lets a helper be written as a plain function with typed parameters.
#pragma once

#include <linux/bpf.h>

#include <utility>

#include "vm/runtime/environment.hpp"

namespace weir::helpers {

/// The kernel's own ENOTSUPP, which is not the ENOTSUP of errno.h.
constexpr int not_supported = 524;

struct Implementation {
    uint32_t number;
    HelperFunction function;
};
using Table = std::span<const Implementation>;

Table for_maps();
Table for_machine();
Table for_packets();
Table for_checksums();

template <class Pointer>
Pointer pointer_from(uint64_t word) {
    return std::bit_cast<Pointer>(word);
}

/// Runs `body`, and sees that an exception gets past any generated code.
template <class Body>
uint64_t guarded(const Binding* binding, const Body& body) {
    try {
        return body();
    } catch (...) {
        if (!binding->environment->escape) throw;
        binding->environment->failure = std::current_exception();
    }
    std::longjmp(*binding->environment->escape, 1);
}

template <class Parameter>
Parameter argument(uint64_t word, const Binding* binding) {
    if constexpr (std::is_same_v<Parameter, Environment&>)
        return *binding->environment;
    else if constexpr (std::is_same_v<Parameter, Frame&>)
        return binding->environment->frame;
    else if constexpr (std::is_reference_v<Parameter>)
        return *pointer_from<std::remove_reference_t<Parameter>*>(word);
    else if constexpr (std::is_pointer_v<Parameter>)
        return pointer_from<Parameter>(word);
    else
        return static_cast<Parameter>(word);
}

/// The pointer is only there for its type: a call through it would not be inlined.
template <auto function, class Result, class... Parameters>
uint64_t invoke(Result (*)(Parameters...), const std::array<uint64_t, 6>& words, const Binding* binding) {
    return [&]<size_t... place>(std::index_sequence<place...>) {
        const Result result = function(argument<Parameters>(words[place], binding)...);
        if constexpr (std::is_pointer_v<Result>)
            return reinterpret_cast<uintptr_t>(result);
        else
            return static_cast<uint64_t>(result);
    }(std::index_sequence_for<Parameters...>());
}

/// The parameters of `function` are the helper's arguments, with the context as a `Frame&`. It may leave out the last
/// ones, and may end with an `Environment&`.
template <auto function>
[[gnu::flatten]] uint64_t adapted(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, const Binding* binding) {
    return guarded(binding, [&] { return helpers::invoke<function>(function, {a, b, c, d, e}, binding); });
}

template <int64_t value>
int64_t always() {
    return value;
}

}  // namespace weir::helpers
