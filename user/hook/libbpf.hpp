// Making the values that libbpf's calls take.
#pragma once

#include <bpf/btf.h>

#include <cstring>
#include <memory>

#include "vm/base/bytes.hpp"

namespace weir {

/// The kernel and libbpf refuse a struct whose padding is not zero, which `{}` does not promise.
template <class Struct>
Struct zeroed() {
    Struct value;
    std::memset(&value, 0, sizeof value);
    return value;
}

/// One of libbpf's `*_opts`, with nothing set.
template <class Options>
Options no_options() {
    auto options = zeroed<Options>();
    options.sz = sizeof options;
    return options;
}

using BtfBuilder = std::unique_ptr<btf, decltype(&btf__free)>;

inline BtfBuilder empty_btf() {
    BtfBuilder types(btf__new_empty(), btf__free);
    if (!types) throw std::bad_alloc();
    return types;
}

inline Bytes raw_btf(const BtfBuilder& types) {
    uint32_t size = 0;
    const auto* bytes = static_cast<const uint8_t*>(btf__raw_data(types.get(), &size));
    return {bytes, size};
}

}  // namespace weir
