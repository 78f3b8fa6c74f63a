#include "user/learn/packet_numbers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"

namespace weir::learn {

PacketNumbers::PacketNumbers(std::string_view option, std::string_view list) : option_(option) {
    constexpr std::string_view separators = ", \t\r\n";
    for (size_t start = list.find_first_not_of(separators); start != list.npos;) {
        const size_t end = list.find_first_of(separators, start);
        const std::string_view item = list.substr(start, end - start);
        const size_t dash = item.find('-');
        const uint32_t first = whole_number(item.substr(0, dash)).value_or(0);
        const uint32_t last = dash == item.npos ? first : whole_number(item.substr(dash + 1)).value_or(0);
        if (first == 0 || last < first)
            throw Error(option, fmt::format("'{:.40}' is not a packet's number or a range of them", printable(item)),
                        "count from 1, as in 3,17,22-30");
        if (last - first >= max_count - indices_.size())
            throw Error(option, fmt::format("names more than {} packets", max_count),
                        "write them to a capture, and use --wanted and --unwanted");
        for (uint32_t index = first - 1; index < last; ++index) indices_.push_back(index);
        start = list.find_first_not_of(separators, end);
    }
    std::ranges::sort(indices_);
    indices_.erase(std::ranges::unique(indices_).begin(), indices_.end());
}

const Indices& PacketNumbers::indices(uint32_t packets) const {
    if (!indices_.empty() && indices_.back() >= packets)
        throw Error(fmt::format("{} {}", option_, indices_.back() + 1),
                    fmt::format("the capture ends at packet {}", packets), "weir dump -# shows the numbers");
    return indices_;
}

}  // namespace weir::learn
