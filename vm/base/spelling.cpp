#include "vm/base/spelling.hpp"

#include <cctype>
#include <numeric>
#include <vector>

namespace weir {

size_t slips_between(std::string_view typed, std::string_view wanted) {
    const auto same = [&](size_t i, size_t j) {
        return std::tolower(static_cast<unsigned char>(typed[i])) ==
               std::tolower(static_cast<unsigned char>(wanted[j]));
    };
    std::vector<size_t> before(wanted.size() + 1), last(before), row(before);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 1; i <= typed.size(); ++i) {
        before.swap(last);
        last.swap(row);
        row[0] = i;
        for (size_t j = 1; j <= wanted.size(); ++j) {
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + !same(i - 1, j - 1)});
            if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1))
                row[j] = std::min(row[j], before[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace weir
