// A packet's bytes on lines of their own, each begun with a newline.
#pragma once

#include "user/capture/print/text.hpp"

namespace weir::print {

void dump_hex(Text& out, Bytes bytes, std::string_view indent = "\t");
void dump_hex_and_ascii(Text& out, Bytes bytes);
void dump_ascii(Text& out, Bytes bytes);

}  // namespace weir::print
