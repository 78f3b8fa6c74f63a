#pragma once

#include <string>
#include <string_view>

#include "vm/base/error.hpp"

namespace weir::filter {

/// An `Error` that goes on to show a part of the expression, with a caret beneath it.
class Mistake : public Error {
public:
    /// `part` must lie within `text`.
    Mistake(std::string_view text, std::string_view part, std::string_view cause, std::string_view remedy = {});

    const char* what() const noexcept override { return whole_.what(); }

private:
    std::runtime_error whole_;  ///< Unlike a string, it is copied without throwing.
};

/// `text` on one line, cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace weir::filter
