#pragma once

#include <memory>

#include "tests/support/test.hpp"
#include "user/api/weir.h"

namespace weir::test {

template <class Handle>
using Held = std::unique_ptr<Handle, void (*)(Handle*)>;

inline void expect_ok(weir_status status, Place place = Place::current()) {
    if (status != WEIR_OK) fail_test(weir_error(), place);
}

inline void expect_status(weir_status status, weir_status wanted, std::string_view part,
                          Place place = Place::current()) {
    expect_equal(int{status}, int{wanted}, fmt::format("the status, with \"{}\",", weir_error()), place);
    expect_contains(weir_error(), part, place);
}

}  // namespace weir::test
