#include "tools/bench/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weir::bench {
namespace {

size_t width_of(std::string_view column) { return std::max<size_t>(column.size(), 8); }

/// Of the figures that `figure_of` finds in the rows.
Figure geometric_mean(const std::vector<std::vector<Figure>>& rows, const auto& figure_of) {
    double logarithms = 0;
    int count = 0;
    for (const auto& row : rows) {
        if (const Figure figure = figure_of(row)) {
            logarithms += std::log(*figure);
            ++count;
        }
    }
    return count ? Figure(std::exp(logarithms / count)) : std::nullopt;
}

}  // namespace

Table::Table(std::string_view title, std::vector<std::string> columns) : columns_(std::move(columns)) {
    fmt::print("\n{}\n", title);
    for (const std::string& column : columns_) fmt::print("  {:>{}}", column, width_of(column));
    fmt::print("\n");
}

void Table::add(const std::vector<Figure>& figures, std::string_view label) {
    print(figures, label);
    rows_.push_back(figures);
}

void Table::print_means() const {
    std::vector<Figure> means(columns_.size());
    for (size_t i = 0; i < means.size(); ++i) means[i] = mean(columns_[i]);
    print(means, "(geometric mean)");
}

Figure Table::mean(std::string_view column) const {
    return geometric_mean(rows_, [index = index_of(column)](const auto& row) { return row.at(index); });
}

Figure Table::least(std::string_view column) const {
    Figure least;
    for (const auto& row : rows_)
        if (const Figure figure = row.at(index_of(column))) least = std::min(*figure, least.value_or(*figure));
    return least;
}

Figure Table::ratio(std::string_view numerator, std::string_view denominator) const {
    return geometric_mean(rows_, [above = index_of(numerator), below = index_of(denominator)](const auto& row) {
        return over(row.at(above), row.at(below));
    });
}

void Table::print(const std::vector<Figure>& figures, std::string_view label) const {
    for (size_t i = 0; i < figures.size(); ++i)
        fmt::print("  {:>{}}", figures[i] ? fmt::format("{:.2f}", *figures[i]) : "-", width_of(columns_[i]));
    fmt::print("  {}\n", label);
}

size_t Table::index_of(std::string_view column) const { return std::ranges::find(columns_, column) - columns_.begin(); }

void Summary::at_least(std::string_view work, Figure figure, double target, std::string_view unit) {
    judge(work, figure, fmt::format("at least {:g}", target), unit, figure >= target);
}

void Summary::at_most(std::string_view work, Figure figure, double target, std::string_view unit) {
    judge(work, figure, fmt::format("at most {:g}", target), unit, figure <= target);
}

void Summary::note(std::string_view work, double figure, std::string_view unit) {
    figures_.emplace(work, figure);
    text_ += fmt::format("  {:<58}{:8.2f}{}\n", work, figure, unit);
}

void Summary::not_measured(std::string_view work, std::string_view why) {
    text_ += fmt::format("  {:<58}not measured: {}\n", work, why);
}

void Summary::judge(std::string_view work, Figure figure, std::string_view target, std::string_view unit, bool met) {
    if (!figure) return not_measured(work, "the peer ran none of the filters");
    figures_.emplace(work, *figure);
    text_ +=
        fmt::format("  {:<58}{:8.2f}{:<4}  {:<6}  {}{}\n", work, *figure, unit, met ? "met" : "MISSED", target, unit);
}

Figure Summary::figure_for(std::string_view work) const {
    const auto found = figures_.find(work);
    return found == figures_.end() ? std::nullopt : Figure(found->second);
}

void Summary::print() const { fmt::print("\nResults and targets\n{}", text_); }

}  // namespace weir::bench
