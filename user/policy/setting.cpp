#include "user/policy/setting.hpp"

#define TOML_HEADER_ONLY 0
#define TOML_SHARED_LIB 1
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>
#include <sstream>

#include "user/capture/input.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/base/spelling.hpp"

namespace weir {
namespace {

/// toml++ limits the nesting of brackets, but follows dotted keys by recursion to any depth.
constexpr ptrdiff_t max_dots = 8192;

struct Unit {
    std::string_view name;
    uint64_t bytes;
};
constexpr Unit binary_units[] = {{"TiB", 1ULL << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}};
constexpr Unit decimal_units[] = {
    {"TB", 1'000'000'000'000}, {"GB", 1'000'000'000}, {"MB", 1'000'000}, {"kB", 1000}, {"B", 1}, {"", 1}};

std::optional<uint64_t> bytes_in(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    std::string_view name(end, text.end());
    if (name.starts_with(' ')) name.remove_prefix(1);
    for (const auto units : {std::span<const Unit>(binary_units), std::span<const Unit>(decimal_units)})
        for (const Unit& unit : units) {
            const double bytes = number * static_cast<double>(unit.bytes);
            if (error == std::errc() && slips_between(name, unit.name) == 0 && bytes >= 0 && bytes < 0x1p63)
                return static_cast<uint64_t>(bytes);
        }
    return std::nullopt;
}

std::string_view remedy_for_syntax(std::string_view line) {
    const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
    if (has("\u201c") || has("\u201d") || has("\u2018") || has("\u2019")) return "use straight quotes: \"";
    if (has("\u00a0")) return "replace its no-break spaces with plain ones";
    if (has(":") && !has("=")) return "write key = value";
    if (has("=") && !has("\"") && !has("'")) return "words and sizes need quotes, and numbers take no commas";
    return {};
}

std::string place_in(std::string_view file, const toml::source_position& position) {
    return position.line == 0 ? std::string(file) : fmt::format("{}:{}", file, position.line);
}

}  // namespace

struct Setting::Node {
    struct File {
        std::string name;
        toml::table root;
    };

    std::shared_ptr<const File> file;
    const toml::node& value;

    Setting child(const toml::node& node, std::string_view key) const {
        return {std::make_shared<Node>(Node{file, node}), std::string(key)};
    }
};

Setting Setting::read(Input& input) { return parse(input.read_all(max_file_size), input.name()); }

Setting Setting::parse(std::string_view text, std::string_view file) try {
    if (text.size() > max_file_size) throw Error(file, fmt::format("is over the limit of {} bytes", max_file_size));
    if (text.find('\0') != text.npos)
        throw Error(file, "holds a null byte, as UTF-16 and binary files do", "save it as UTF-8 text");
    if (std::ranges::count(text, '.') > max_dots)
        throw Error(file, fmt::format("has over {} dots, which is the limit on nested keys", max_dots));
    const auto whole = std::make_shared<Node::File>(Node::File{std::string(file), toml::parse(text)});
    return {std::make_shared<Node>(Node{whole, whole->root}), {}};
} catch (const toml::parse_error& error) {
    const toml::source_position where = error.source().begin;
    std::string_view cause = error.description();
    if (cause.starts_with("Error while parsing")) cause.remove_prefix(cause.find(": ") + 2);
    const bool is_encoding = cause.find("utf-8") != cause.npos;
    throw Error(is_encoding ? std::string(file) : place_in(file, where), fmt::format("this is not TOML: {}", cause),
                is_encoding ? "save it as UTF-8 text" : remedy_for_syntax(line_of(text, where.line)));
}

std::string Setting::place() const {
    const bool is_root = &node_->value == &node_->file->root;
    return is_root ? node_->file->name : place_in(node_->file->name, node_->value.source().begin);
}

uint32_t Setting::line() const { return node_->value.source().begin.line; }

void Setting::fail(std::string_view cause, std::string_view remedy) const { throw Error(place(), cause, remedy); }

void Setting::fail_expecting(std::string_view what, std::string_view example) const {
    std::ostringstream type;
    type << node_->value.type();
    fail(fmt::format("{} takes {} here, not a TOML {}", key_, what, type.str()), fmt::format("write {}", example));
}

bool Setting::is_table() const { return node_->value.is_table(); }
bool Setting::is_text() const { return node_->value.is_string(); }

std::vector<Setting> Setting::members() const {
    if (!is_table()) fail_expecting("a table", fmt::format("[{}] on a line of its own, and then its keys", key_));
    std::vector<Setting> all;
    for (const auto& [key, value] : *node_->value.as_table()) all.push_back(node_->child(value, key.str()));
    std::ranges::sort(all, [](const Setting& a, const Setting& b) {
        return a.node_->value.source().begin < b.node_->value.source().begin;
    });
    return all;
}

void Setting::allow_only(const Words& keys) const {
    for (const Setting& member : members())
        if (std::ranges::count(keys, member.key_) == 0)
            member.fail(fmt::format("there is no key \"{}\"", member.key_), suggestion(member.key_, keys));
}

std::optional<Setting> Setting::find(std::string_view key) const {
    for (Setting& member : members())
        if (member.key_ == key) return std::move(member);
    return std::nullopt;
}

Setting Setting::require(std::string_view key) const {
    std::optional<Setting> member = find(key);
    if (!member) fail(fmt::format("{}{}lacks the key \"{}\"", key_, key_.empty() ? "" : " ", key));
    return std::move(*member);
}

std::vector<Setting> Setting::items() const {
    const toml::array* array = node_->value.as_array();
    if (!array)
        fail_expecting("a list", fmt::format("{} = [{}]", toml_key(key_), is_text() ? toml_string(text()) : "..."));
    std::vector<Setting> all;
    for (const toml::node& item : *array) all.push_back(node_->child(item, key_));
    return all;
}

std::string Setting::text() const {
    if (!is_text()) fail_expecting("text", "it in quotes");
    return node_->value.as_string()->get();
}

bool Setting::flag() const {
    if (!node_->value.is_boolean()) fail_expecting("true or false", "one of those, without quotes");
    return node_->value.as_boolean()->get();
}

uint64_t Setting::count() const {
    if (!node_->value.is_integer()) fail_expecting("a whole number", "it like 20_000, without quotes");
    const int64_t number = node_->value.as_integer()->get();
    if (number < 0) fail(fmt::format("{} cannot be negative", key_));
    return number;
}

uint64_t Setting::size() const {
    if (node_->value.is_integer()) return count();
    if (!is_text()) fail_expecting("a size", "it like \"32MiB\"");
    const std::optional<uint64_t> bytes = bytes_in(text());
    if (!bytes)
        fail(fmt::format("\"{}\" is not a size", text()), "write it like \"32MiB\", in B, KiB, MiB, GiB, kB, MB or GB");
    return *bytes;
}

size_t Setting::choice(const Words& words, std::string_view what) const {
    const std::string word = text();
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) fail(fmt::format("\"{}\" is not {}", word, what), suggestion(word, words));
    return found - words.begin();
}

std::string Setting::json() const {
    std::ostringstream text;
    text << toml::json_formatter(node_->value, toml::format_flags::quote_dates_and_times);
    return text.str();
}

std::string suggestion(std::string_view typed, const Setting::Words& words) {
    if (const auto* meant = likely_meant(typed, words)) return fmt::format("did you mean \"{}\"?", *meant);
    return words.empty() ? "" : fmt::format("choose from {}", fmt::join(words, ", "));
}

std::string toml_string(std::string_view text) {
    std::ostringstream quoted;
    const toml::value<std::string> value{std::string(text)};
    quoted << toml::toml_formatter(value, toml::format_flags::none);
    return quoted.str();
}

std::string toml_key(std::string_view key) {
    const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    return !key.empty() && std::ranges::all_of(key, is_bare) ? std::string(key) : toml_string(key);
}

std::string toml_size(uint64_t bytes) {
    for (const Unit& unit : binary_units)
        if (bytes != 0 && bytes % unit.bytes == 0) return fmt::format("\"{}{}\"", bytes / unit.bytes, unit.name);
    return std::to_string(bytes);
}

}  // namespace weir
