// The --rows flag.
#pragma once

#include "user/cli/arguments.hpp"

namespace weir::cli {

inline void add_row_limit(CLI::App& app, size_t& max_rows, const std::string& help) {
    const auto take = [&](const std::string& rows) {
        const bool is_number = !rows.empty() && rows.size() < 10 && rows.find_first_not_of("0123456789") == rows.npos;
        max_rows = rows == "all" ? SIZE_MAX : is_number ? std::stoul(rows) : 0;
        if (max_rows == 0) throw Error("--rows " + rows, "it is not a number of rows", "give one from 1 up, or all");
    };
    app.add_option_function<std::string>("--rows", take, help)->type_name("N|all");
}

}  // namespace weir::cli
