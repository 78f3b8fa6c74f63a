#pragma once

#include <memory>

#include "user/object/types.hpp"
#include "vm/program/program.hpp"

namespace weir {

/// Checks BTF that is no longer in an object, such as `Types::btf`. Of its sections, those that are global data among
/// `maps` keep their types. Throws an `Error` that names `origin` if it is damaged.
std::shared_ptr<const Types> types_from_btf(Bytes btf, const Maps& maps, std::string_view origin);

}  // namespace weir
