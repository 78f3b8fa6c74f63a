#include "user/filter/expression_file.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <memory>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr size_t max_file_size = 16 << 20;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

struct CloseFile {
    void operator()(FILE* file) const { std::fclose(file); }
};

}  // namespace

std::string read_expression_file(const std::string& path) {
    const std::unique_ptr<FILE, CloseFile> file(std::fopen(path.c_str(), "re"));
    if (!file) throw system_error(path);
    std::string expression;
    bool in_comment = false;
    size_t size = 0;
    for (int c = 0; (c = std::getc(file.get())) != EOF;) {
        // libpcap would take a null for the end, and filter by what came before it.
        if (c == '\0') throw Error(path, "holds a null byte, as UTF-16 and binary files do", "save it as UTF-8 text");
        if (++size > max_file_size) throw Error(path, fmt::format("is over {} bytes long", max_file_size));
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment) expression += static_cast<char>(c);
    }
    if (std::ferror(file.get())) throw system_error(path);
    if (expression.starts_with(byte_order_mark)) expression.erase(0, byte_order_mark.size());
    return expression;
}

}  // namespace weir
