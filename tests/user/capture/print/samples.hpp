// A packet of every kind that the printer knows, with its line under -t.
#pragma once

#include <pcap/dlt.h>

#include <string>
#include <vector>

namespace weir::test {

struct Sample {
    std::string_view name;
    std::string packet;
    std::string_view line;
    int link = DLT_RAW;
};

/// Those that tcpdump prints the same way, under every flag.
const std::vector<Sample>& samples_like_tcpdump();
/// The differences and limits that docs/output.md lists.
const std::vector<Sample>& samples_unlike_tcpdump();

}  // namespace weir::test
