#pragma once

#include <string>
#include <vector>

namespace weir {

using TableRow = std::vector<std::string>;

/// Indented and aligned lines. The first row is the headings, and a column of numbers is aligned to the right. The
/// rows must be equally long, and their cells printable.
std::string as_table(const std::vector<TableRow>& rows);

/// "1 packet", "2 packets".
std::string counted(uint64_t count, std::string_view one, std::string_view many);

}  // namespace weir
