#include "user/filter/expression_file.hpp"

#include "user/capture/input.hpp"
#include "user/filter/limits.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"

namespace weir {

std::string read_text_file(const std::string& path, size_t limit) {
    std::string text = Input(path).read_all(limit);
    // libpcap would take a null for the end, and filter by what came before it.
    if (text.find('\0') != text.npos)
        throw Error(path, "holds a null byte, as UTF-16 and binary files do", "save it as UTF-8 text");
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return text;
}

std::string read_expression_file(const std::string& path) {
    std::string expression;
    for (bool in_comment = false; const char c : read_text_file(path, filter::max_text_size)) {
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment) expression += c;
    }
    return expression;
}

}  // namespace weir
