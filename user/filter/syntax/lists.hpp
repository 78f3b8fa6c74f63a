// The files that `@FILE` names: one entry to a line, with comments after `#` or `;`.
#pragma once

#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// Reads the lists of one expression. It throws an `Error` that names the line of a bad entry.
class ListReader {
public:
    explicit ListReader(std::string folder) : folder_(std::move(folder)) {}

    std::vector<Prefix> prefixes(const std::string& path);
    std::vector<Range> ports(const std::string& path);

    /// Of the lists so far that had no entry, which is often a failed export.
    std::vector<std::string> warnings;

private:
    template <class Parse>
    auto read(const std::string& name, Parse parse);

    std::string folder_;
    size_t entries_ = 0;
};

}  // namespace weir::filter
