#include "vm/base/error.hpp"

#include <fmt/format.h>

#include <system_error>

namespace weir {

Error::Error(std::string_view place, std::string_view cause, std::string_view remedy)
    : std::runtime_error(printable(fmt::format("{}: {}{}{}", place, cause, remedy.empty() ? "" : "; ", remedy))) {}

Error system_error(std::string_view place, int code, std::string_view remedy) {
    return {place, std::generic_category().message(code), remedy};
}

std::string printable(std::string_view text) {
    // fmt's debug form also quotes the text and escapes quotes and backslashes, which only clutter a message.
    const std::string quoted = fmt::format("{:?}", text);
    std::string plain;
    for (size_t i = 1; i + 1 < quoted.size(); ++i) {
        if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
        plain += quoted[i];
    }
    return plain;
}

}  // namespace weir
