#include "user/object/json_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace weir {
namespace {

/// Requires printable ASCII, which is all that `escape` leaves.
void append_quoted(std::string& text, std::string_view plain) {
    text += '"';
    for (const char letter : plain) {
        if (letter == '"' || letter == '\\') text += '\\';
        text += letter;
    }
    text += '"';
}

void append_number(std::string& text, std::integral auto number) {
    const fmt::format_int digits(number);
    text.append(digits.data(), digits.size());
}

void append_other(std::string& text, const object::Field& field, Bytes whole) {
    if (field.is_string()) return append_quoted(text, object::escape(field.bytes(whole)));
    if (field.is_word() && field.name_of(field.read(whole)).empty())
        return field.type().is_signed ? append_number(text, static_cast<int64_t>(field.read(whole)))
                                      : append_number(text, field.read(whole));
    // A bit-field is moved to the start of a value of its type.
    std::vector<uint8_t> alone(field.type().size);
    if (field.is_word())
        object::Field{field.types, field.id}.write(alone, field.read(whole));
    else
        std::ranges::copy(field.bytes(whole), alone.begin());
    text += ValueFormat{&field.types, field.id, field.type().size}.to_json(alone).dump();
}

uint64_t unsigned_at(const uint8_t* bytes, uint32_t size) {
    return size == 8   ? load<uint64_t>(bytes)
           : size == 4 ? load<uint32_t>(bytes)
           : size == 2 ? load<uint16_t>(bytes)
                       : *bytes;
}

}  // namespace

JsonWriter::JsonWriter(const ValueFormat& format) : is_typed_(format.type != 0) {
    if (is_typed_) add({*format.types, format.type});
}

void JsonWriter::add(const object::Field& field) {
    const BtfType& type = field.type();
    const auto close = [&](char bracket) {
        (rest_.ends_with(',') ? rest_.back() : rest_.append(1, ' ').back()) = bracket;
    };
    if (type.has_fields() && type.name != "in6_addr") {
        rest_ += '{';
        for_each_named(field, [&](const std::string& name, const object::Field& inner) {
            append_quoted(rest_, name);
            rest_ += ':';
            add(inner);
            rest_ += ',';
        });
        close('}');
    } else if (type.kind == BtfType::Kind::array && !field.is_string()) {
        rest_ += '[';
        for (uint32_t i = 0; i < type.count; ++i, rest_ += ',') add(field.element(i));
        close(']');
    } else {
        using enum Step::Kind;
        const bool is_plain =
            type.kind == BtfType::Kind::integer && !type.is_signed && field.bit_size == 0 && type.size <= 8;
        steps_.push_back({std::exchange(rest_, {}),
                          !is_plain               ? other
                          : field.is_big_endian() ? big_endian
                                                  : little_endian,
                          static_cast<uint32_t>(field.bit_offset / 8), type.size, field});
    }
}

void JsonWriter::append(std::string& text, Bytes value) const {
    if (!is_typed_) text.append(1, '"').append(object::to_hex(value)).append(1, '"');
    for (const Step& step : steps_) {
        text += step.before;
        if (step.kind == Step::Kind::other) {
            append_other(text, step.field, value);
            continue;
        }
        const uint64_t number = unsigned_at(&value[step.offset], step.size);
        append_number(text, step.kind == Step::Kind::big_endian ? swap_bytes(number) >> (64 - 8 * step.size) : number);
    }
    text += rest_;
}

}  // namespace weir
