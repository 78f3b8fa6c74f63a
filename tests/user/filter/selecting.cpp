#include "tests/user/filter/selecting.hpp"

#include <fmt/format.h>

namespace weir::test {

using namespace std::string_literals;

std::string selection(const FileFilter& filter, const std::vector<std::string>& frames) {
    // Whole groups, so that lanes see every frame.
    const size_t count = (frames.size() + 15) / 16 * 16;
    std::vector<const uint8_t*> data;
    std::vector<uint32_t> sizes, verdicts(count);
    for (size_t i = 0; i < count; ++i) {
        const Bytes bytes = i < frames.size() ? bytes_of(frames[i]) : bytes_of("");
        data.push_back(bytes.data());
        sizes.push_back(bytes.size());
    }
    filter.run({data.data(), sizes.data(), sizes.data(), count}, verdicts.data());
    std::string marks;
    for (size_t i = 0; i < frames.size(); ++i) marks += verdicts[i] != 0 ? '1' : '0';
    return marks;
}

std::string selection(const std::string& expression, const std::vector<std::string>& frames, int link_type) {
    std::string marks;
    for (const EngineKind kind : engine_kinds) {
        if (!cpu_supports(kind)) continue;
        const std::string own =
            selection(*Expression(expression, {.engine = kind}).for_file({link_type}, 65'535), frames);
        if (!marks.empty()) expect_selection(own, marks, frames, fmt::format("{} with {}", expression, name_of(kind)));
        marks = own;
    }
    return marks;
}

std::string selection(const Query& query, const std::vector<std::string>& frames) {
    std::string marks;
    for (const std::string& frame : frames) marks += query.holds(Dissected(frame)) ? '1' : '0';
    return marks;
}

void expect_selection(const std::string& actual, const std::string& expected, const std::vector<std::string>& frames,
                      std::string_view what, Place place) {
    for (size_t i = 0; i < frames.size(); ++i)
        if (actual.at(i) != expected.at(i) && actual[i] != '?' && expected[i] != '?')
            fail_test(fmt::format("{}\ngives {} and not {} for\n{:02x}", what.substr(0, 500), actual[i], expected[i],
                                  fmt::join(bytes_of(frames[i]), "")),
                      place);
}

std::string on_link(int link_type, const std::string& frame) {
    const std::string stations = frame.substr(0, 12), type = frame.substr(12, 2), rest = frame.substr(14);
    std::string snap = "\xaa\xaa\x03\0\0\0"s + type + rest, wireless = "\x08\0\0\0"s + stations + std::string(8, 0);
    const bool is_ip4 = type == "\x08\0"s, is_ip6 = type == "\x86\xdd";
    switch (link_type) {
    case DLT_EN10MB: return frame;
    case DLT_LINUX_SLL: return "\0\0\0\1\0\6"s + frame.substr(6, 8) + type + rest;
    case DLT_LINUX_SLL2: return type + "\0\0\0\0\0\2\0\1\0\6"s + frame.substr(6, 8) + rest;
    case DLT_NETANALYZER: return std::string(4, 0) + frame;
    case DLT_C_HDLC: return "\x0f\0"s + type + rest;
    case DLT_RAW: return is_ip4 || is_ip6 ? rest : std::string(rest.size(), 0);
    case DLT_NULL: return (is_ip4 ? "\x02\0\0\0"s : is_ip6 ? "\x18\0\0\0"s : "\0\0\0\0"s) + rest;
    case DLT_PPP: return "\xff\x03\0"s + (is_ip4 ? '\x21' : is_ip6 ? '\x57' : '\x01') + rest;
    case DLT_FDDI: return '\x50' + stations + snap;
    case DLT_IEEE802: return "\x10\x40" + stations + snap;
    case DLT_ATM_RFC1483: return snap;
    case DLT_IEEE802_11: return wireless + snap;
    case DLT_IEEE802_11_RADIO: return "\0\0\x0c\0\0\0\0\0\0\0\0\0"s + wireless + snap;
    default: fail_test("no such link in the tests");
    }
}

}  // namespace weir::test
