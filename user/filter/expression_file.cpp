#include "user/filter/expression_file.hpp"

#include "user/capture/input.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"

namespace weir {
namespace {

constexpr size_t max_file_size = 16 << 20;

}  // namespace

std::string read_expression_file(const std::string& path) {
    const std::string text = Input(path).read_all(max_file_size);
    // libpcap would take a null for the end, and filter by what came before it.
    if (text.find('\0') != text.npos)
        throw Error(path, "holds a null byte, as UTF-16 and binary files do", "save it as UTF-8 text");
    std::string expression;
    for (bool in_comment = false; const char c : text) {
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment) expression += c;
    }
    if (expression.starts_with(byte_order_mark)) expression.erase(0, byte_order_mark.size());
    return expression;
}

}  // namespace weir
