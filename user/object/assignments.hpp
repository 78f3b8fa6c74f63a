#pragma once

#include "user/object/values.hpp"

namespace weir {

/// Changes `value` as a command line's words say. `flow.port=80` sets one field, and a word without `=` is the whole,
/// as `ValueFormat::from_text` takes it. Throws an `Error` that names the field.
void assign(const ValueFormat& format, std::span<const std::string> words, std::span<uint8_t> value);

}  // namespace weir
