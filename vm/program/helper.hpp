#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

/// A function that a hook lends to its programs. It takes numbers in r1 onwards, and returns one in r0.
struct Helper {
    using Function = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

    uint32_t number;
    std::string_view name;
    uint8_t arguments;
    Function function;
};

}  // namespace weir
