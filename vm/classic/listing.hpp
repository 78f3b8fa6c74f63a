// Classic filters as the text that `tcpdump -d`, `-dd` and `-ddd` print.
#pragma once

#include <string>
#include <string_view>

#include "vm/classic/filter.hpp"

namespace weir::classic {

enum class ListingForm : uint8_t { mnemonics, c_array, decimal };

std::string print_listing(const Filter& filter, ListingForm form);

/// Whether `text` starts as one of the three forms does.
bool is_listing(std::string_view text);

/// Reads any of the three forms. Throws an `Error` that names `file` and the line. It judges only the syntax.
Filter parse_listing(std::string_view text, std::string_view file);

}  // namespace weir::classic
