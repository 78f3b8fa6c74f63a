// weir's own in-kernel programs are written as assembly, and verified like any other.
#pragma once

#include "vm/verify/verifier.hpp"

namespace weir::attach {

Verified generate(std::string name, const Hook& hook, std::string_view text, std::shared_ptr<const Maps> maps);

/// A program that does what `first` does and then goes on with `text`, which finds the result in r0 and the context in
/// r6. The maps of `first` must be the first of `maps`.
Verified generate_after(const Verified& first, std::string name, std::string_view text,
                        std::shared_ptr<const Maps> maps);

/// A map of one value, which `lddw rN, map_value INDEX` points to.
MapSpec single_value(std::string name, uint32_t size);

}  // namespace weir::attach
