#include "vm/program/version.hpp"

#include "vm/base/digits.hpp"

namespace weir {

std::optional<KernelVersion> kernel_version_in(std::string_view release) {
    const size_t dot = release.find('.');
    if (dot == release.npos) return std::nullopt;
    const std::string_view rest = release.substr(dot + 1);
    const auto major = whole_number(release.substr(0, dot));
    const auto minor = whole_number(rest.substr(0, rest.find_first_not_of("0123456789")));
    return major && minor ? std::optional(KernelVersion{*major, *minor}) : std::nullopt;
}

}  // namespace weir
