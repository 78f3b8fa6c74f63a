// Printing figures as they are measured, and holding them against their targets at the end.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::bench {

/// Empty if it could not be measured.
using Figure = std::optional<double>;

inline Figure over(Figure above, Figure below) { return above && below ? Figure(*above / *below) : std::nullopt; }

/// One row for each case, and one column for each thing measured.
class Table {
public:
    /// Prints the heading.
    Table(std::string_view title, std::vector<std::string> columns);

    void add(const std::vector<Figure>& figures, std::string_view label);
    void print_means() const;
    /// The geometric mean of a column.
    Figure mean(std::string_view column) const;
    Figure least(std::string_view column) const;
    /// The geometric mean of one column over another, for the rows that have both.
    Figure ratio(std::string_view numerator, std::string_view denominator) const;

private:
    void print(const std::vector<Figure>& figures, std::string_view label) const;
    size_t index_of(std::string_view column) const;

    std::vector<std::string> columns_;
    std::vector<std::vector<Figure>> rows_;
};

class Summary {
public:
    void at_least(std::string_view work, Figure figure, double target, std::string_view unit = "x");
    void at_most(std::string_view work, Figure figure, double target, std::string_view unit);
    /// A figure that has no target.
    void note(std::string_view work, double figure, std::string_view unit);
    void not_measured(std::string_view work, std::string_view why);
    void print() const;
    Figure figure_for(std::string_view work) const;

private:
    void judge(std::string_view work, Figure figure, std::string_view target, std::string_view unit, bool met);

    std::string text_;
    std::map<std::string, double, std::less<>> figures_;
};

}  // namespace weir::bench
