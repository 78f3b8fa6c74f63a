#pragma once

#include <bitset>

#include "vm/isa/instruction.hpp"

namespace weir {

using RegisterSet = std::bitset<register_count>;

constexpr RegisterSet argument_registers = 0b000'0011'1110;  ///< r1 to r5, which a call does not preserve.

struct RegisterUse {
    RegisterSet read;  ///< A call is taken to read all five arguments.
    RegisterSet written;
};

RegisterUse register_use(const Instruction& instruction);

}  // namespace weir
