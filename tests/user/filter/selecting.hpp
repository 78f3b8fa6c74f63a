// Running an expression over frames in memory.
#pragma once

#include <pcap/dlt.h>

#include "tests/support/test.hpp"
#include "tests/user/filter/reference.hpp"
#include "user/filter/expression.hpp"

namespace weir::test {

inline Packet whole_packet(const std::string& frame) {
    return {bytes_of(frame).data(), static_cast<uint32_t>(frame.size()), static_cast<uint32_t>(frame.size())};
}

/// A '1' for each frame that is selected, and a '0' for each that is not.
std::string selection(const FileFilter& filter, const std::vector<std::string>& frames);
/// The same. Every engine must agree.
std::string selection(const std::string& expression, const std::vector<std::string>& frames,
                      int link_type = DLT_EN10MB);
/// What the reference selects.
std::string selection(const Query& query, const std::vector<std::string>& frames);

/// Names the first frame that they differ on. A '?' in either stands for any answer.
void expect_selection(const std::string& actual, const std::string& expected, const std::vector<std::string>& frames,
                      std::string_view what, Place place = Place::current());

/// The frame as that link would have it. Only a link with an EtherType can have its tags.
std::string on_link(int link_type, const std::string& frame);

}  // namespace weir::test
