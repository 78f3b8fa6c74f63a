#pragma once

#include <map>
#include <memory>

#include "user/capture/origin.hpp"
#include "user/filter/expression.hpp"

namespace weir::cli {

/// An expression, compiled for each link of the input as it turns up. Where it cannot be, as `ether host` cannot for
/// raw IP, that link's packets are left out and counted.
class LinkFilters {
public:
    static constexpr size_t max_links = 64;

    /// Throws an `Error` if it suits none of the links that `contents` starts with. It borrows the expression.
    LinkFilters(const Expression& expression, const CaptureContents& contents);

    const FileFilter& filter_for(const PacketOrigin& origin);
    /// Warns of the packets that could not be judged.
    void report() const;

private:
    const Expression& expression_;
    std::map<std::pair<int, bool>, std::unique_ptr<FileFilter>> filters_;  ///< By link type and byte order.
};

}  // namespace weir::cli
