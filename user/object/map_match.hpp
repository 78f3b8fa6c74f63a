// Whether two objects' declarations can stand for one map.
#pragma once

#include <string_view>

#include "user/object/types.hpp"
#include "vm/program/map.hpp"

namespace weir {

struct DeclaredMap {
    const MapSpec* spec;
    const Types* types;     ///< May be null.
    std::string_view file;  ///< For messages.
};

/// Throws an `Error` that names the first attribute or field that differs. Types are compared by structure: each
/// field's name, place, width, sign and byte order, but not the names of types. Where one side has no BTF, only sizes
/// can be.
void check_match(const DeclaredMap& first, const DeclaredMap& second);

}  // namespace weir
