#pragma once

#include "tools/bench/report.hpp"

namespace weir::bench {

/// An SVG of the headline ratios, as bars. It names on standard output those that the run did not measure.
void write_chart(const Summary& summary, std::string_view machine, const std::string& path);

}  // namespace weir::bench
