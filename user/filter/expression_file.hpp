#pragma once

#include <string>

namespace weir {

/// The expression in a file, without its `#` comments or a byte-order mark.
std::string read_expression_file(const std::string& path);

}  // namespace weir
