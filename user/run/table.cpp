#include "user/run/table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {

std::string as_table(const std::vector<TableRow>& rows) {
    constexpr size_t widest_padding = 64;  // One long cell is no reason to spread every row.
    std::vector<std::string> lines(rows.size());
    for (size_t column = 0; column < rows.front().size(); ++column) {
        size_t width = 0;
        for (const TableRow& row : rows) width = std::max(width, std::min(row[column].size(), widest_padding));
        const bool is_numeric = std::all_of(rows.begin() + 1, rows.end(), [&](const TableRow& row) {
            return row[column].find_first_not_of("-0123456789.%") == std::string::npos &&
                   std::ranges::count(row[column], '.') <= 1;
        });
        for (size_t i = 0; i < rows.size(); ++i)
            lines[i] += is_numeric ? fmt::format("  {:>{}}", rows[i][column], width)
                                   : fmt::format("  {:<{}}", rows[i][column], width);
    }
    std::string table;
    for (const std::string& line : lines) table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return table;
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace weir
