// What a field is, as far as its name and its shape tell.
#pragma once

#include "user/object/field.hpp"

namespace weir::object {

/// Whether one of the parts of a name such as "src_ip4" is among `words`, with any digits at its end left out.
bool mentions(std::string_view name, std::initializer_list<std::string_view> words);

bool is_byte_array(const Field& field);
bool is_address(const Field& field);

}  // namespace weir::object
