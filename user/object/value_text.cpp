// Values as people want to read them, which takes some guessing from names.
#include <fmt/core.h>

#include <algorithm>

#include "user/object/guesses.hpp"

namespace weir {
namespace {

using namespace object;

constexpr size_t most_elements = 16;
constexpr size_t most_bytes = 64;

std::string short_hex(Bytes bytes) {
    return bytes.size() <= most_bytes ? to_hex(bytes) : to_hex(bytes.first(most_bytes)) + "...";
}

std::string word_text(const Field& field, uint64_t value) {
    if (const std::string_view name = field.name_of(value); !name.empty()) return escape(bytes_of(name));
    if (field.type().kind == BtfType::Kind::pointer) return fmt::format("{:#x}", value);
    if (field.is_big_endian() && mentions(field.name, {"proto", "protocol", "ethertype"}))
        return fmt::format("{:#06x}", value);
    return field.type().is_signed ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value);
}

/// All of a struct's members, but only the first of a union's largest, since the others repeat its bytes.
std::span<const Member> shown_members(const Field& field) {
    const std::span members = field.type().members;
    if (field.type().kind != BtfType::Kind::union_ || members.empty()) return members;
    return {std::ranges::max_element(members, {}, [&](const Member& it) { return field.types[it.type].size; }), 1};
}

std::string field_text(const Field& field, Bytes whole);

void add_columns(std::vector<ValueFormat::Column>& columns, const Field& field, Bytes whole, const std::string& path) {
    if (!field.type().has_fields() || is_address(field)) return columns.push_back({path, field_text(field, whole)});
    for (const Member& member : shown_members(field)) {
        const Field inner = field.member(member);
        if (!member.name.empty())
            add_columns(columns, inner, whole, path + (path.empty() ? "" : ".") + escape(bytes_of(member.name)));
        else if (inner.type().has_fields())
            add_columns(columns, inner, whole, path);
    }
}

std::string members_text(const Field& field, Bytes whole) {
    std::vector<ValueFormat::Column> columns;
    add_columns(columns, field, whole, "");
    std::string text;
    for (const auto& column : columns)
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", column.name, column.text);
    return "{" + text + "}";
}

std::string elements_text(const Field& field, Bytes whole) {
    std::string text;
    for (uint32_t i = 0; i < std::min<size_t>(field.type().count, most_elements); ++i)
        text += (i == 0 ? "" : " ") + field_text(field.element(i), whole);
    return "[" + text + (field.type().count > most_elements ? " ...]" : "]");
}

std::string field_text(const Field& field, Bytes whole) {
    if (is_address(field)) return address_text(field.bytes(whole));
    if (field.is_word()) return word_text(field, field.read(whole));
    if (field.is_string() || (is_byte_array(field) && mentions(field.name, {"name", "comm"})))
        return '"' + escape(field.bytes(whole)) + '"';
    if (field.type().has_fields()) return members_text(field, whole);
    if (field.type().kind == BtfType::Kind::array && !is_byte_array(field)) return elements_text(field, whole);
    return short_hex(field.bytes(whole));
}

}  // namespace

std::string ValueFormat::to_text(Bytes bytes) const {
    return type == 0 ? short_hex(bytes) : field_text({*types, type, hint}, bytes);
}

std::vector<ValueFormat::Column> ValueFormat::to_columns(Bytes bytes) const {
    if (type == 0) return {{"", short_hex(bytes)}};
    std::vector<Column> columns;
    add_columns(columns, {*types, type, hint}, bytes, "");
    return columns;
}

}  // namespace weir
