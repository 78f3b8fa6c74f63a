#pragma once

#include <sys/stat.h>

#include <set>
#include <string_view>
#include <utility>

#include "user/capture/input.hpp"
#include "vm/base/error.hpp"

namespace weir {

/// The files that are being read, which no output may replace, by whatever name.
class Protected {
public:
    Protected() = default;
    explicit Protected(const Input& input) { add(input); }

    void add(const Input& input) {
        if (input.is_file()) files_.emplace(input.status().st_dev, input.status().st_ino);
    }

    /// Both throw an `Error` if the output is one of them.
    void check(const struct stat& output, std::string_view name) const {
        if (files_.contains({output.st_dev, output.st_ino}))
            throw Error(name, "is the file that is being read", "write to another file");
    }
    void check(int descriptor, std::string_view name) const {
        if (struct stat output{}; fstat(descriptor, &output) == 0) check(output, name);
    }

private:
    std::set<std::pair<dev_t, ino_t>> files_;
};

}  // namespace weir
