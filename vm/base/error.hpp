#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weir {

/// Being unable to proceed. A program that is judged unsafe is not an error: that is a `Refusal`, which is returned.
struct Error : std::runtime_error {
    /// Reads "place: cause; remedy". The parts may hold a stranger's text, so control characters are escaped.
    Error(std::string_view place, std::string_view cause, std::string_view remedy = {});
};

/// The error for a failed system call.
Error system_error(std::string_view place, int code = errno, std::string_view remedy = {});

/// `text` with control characters and invalid UTF-8 written as escapes, so that a terminal only displays it.
std::string printable(std::string_view text);

}  // namespace weir
