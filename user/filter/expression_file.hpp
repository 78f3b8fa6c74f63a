#pragma once

#include <string>

namespace weir {

/// A file's text, without a byte-order mark. Throws an `Error` if it has more than `limit` bytes or is not text.
std::string read_text_file(const std::string& path, size_t limit);

/// The expression in a file, without its `#` comments.
std::string read_expression_file(const std::string& path);

}  // namespace weir
