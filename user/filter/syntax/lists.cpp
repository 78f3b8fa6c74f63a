#include "user/filter/syntax/lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "user/filter/expression_file.hpp"
#include "user/filter/limits.hpp"
#include "user/filter/syntax/addresses.hpp"
#include "user/filter/syntax/tokens.hpp"
#include "vm/base/digits.hpp"

namespace weir::filter {
namespace {

struct BadEntry {
    std::string cause;
};

/// Files that were joined keep a byte-order mark in the middle, and text from a web page has no-break spaces.
std::string_view trimmed(std::string_view text) {
    for (size_t size = 0; size != text.size();) {
        size = text.size();
        for (const std::string_view blank : {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"}) {
            if (text.starts_with(blank)) text.remove_prefix(blank.size());
            if (text.ends_with(blank)) text.remove_suffix(blank.size());
        }
    }
    return text;
}

Prefix prefix_entry(std::string_view entry) {
    const size_t slash = entry.find('/');
    std::optional<Prefix> prefix = parse_address(trimmed(entry.substr(0, slash)));
    const std::optional<uint32_t> length =
        slash == entry.npos ? std::nullopt : whole_number(trimmed(entry.substr(slash + 1)));
    // A line that was cut short must not stand for a whole network.
    if (!prefix || (slash == entry.npos ? !prefix->is_host() : !length))
        throw BadEntry{"it is not an address or a prefix; write one to a line, as 192.0.2.1 or 2001:db8::/32"};
    if (std::string fault = length ? set_length(*prefix, *length) : ""; !fault.empty())
        throw BadEntry{std::move(fault)};
    return *prefix;
}

Range port_entry(std::string_view entry) {
    const size_t dash = entry.find('-');
    const std::optional<uint32_t> low = whole_number(trimmed(entry.substr(0, dash)));
    const std::optional<uint32_t> high = dash == entry.npos ? low : whole_number(trimmed(entry.substr(dash + 1)));
    if (!low || !high || *low > *high || *high > UINT16_MAX)
        throw BadEntry{"it is not a port or a range of ports; write one to a line, as 443 or 6000-6063"};
    return {static_cast<uint16_t>(*low), static_cast<uint16_t>(*high)};
}

}  // namespace

template <class Parse>
auto ListReader::read(const std::string& name, Parse parse) {
    const std::string path = std::filesystem::path(folder_) / name;
    const std::string text = read_text_file(path, max_list_size);
    std::vector<decltype(parse(""))> values;
    size_t line = 1;
    for (auto start = text.begin(); start < text.end(); ++line) {
        const auto end = std::find_if(start, text.end(), [](char c) { return c == '\n' || c == '\r'; });
        const std::string_view entry =
            trimmed({start, std::find_if(start, end, [](char c) { return c == '#' || c == ';'; })});
        start = end + (std::string_view(end, text.end()).starts_with("\r\n") ? 2 : end != text.end());
        if (entry.empty()) continue;
        if (++entries_ > max_list_entries)
            throw Error(fmt::format("{}:{}", path, line),
                        fmt::format("the lists have more than the limit of {} entries", max_list_entries),
                        "join neighbours into prefixes");
        try {
            values.push_back(parse(entry));
        } catch (const BadEntry& bad) {
            throw Error(fmt::format("{}:{}: '{}'", path, line, excerpt(entry)), bad.cause);
        }
    }
    if (values.empty()) warnings.push_back(fmt::format("the list {} has no entries", printable(path)));
    return values;
}

std::vector<Prefix> ListReader::prefixes(const std::string& path) { return read(path, prefix_entry); }
std::vector<Range> ListReader::ports(const std::string& path) { return read(path, port_entry); }

}  // namespace weir::filter
