#pragma once
#include <cstdint>
namespace weir {
using Labels = uint8_t;
struct Facts {
    uint64_t max_instructions = 0;
};
}  // namespace weir
