// Values to and from JSON. The form depends on types alone, never on a guess from a name.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/object/field.hpp"
#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using namespace object;
using Json = nlohmann::ordered_json;

Json word_json(const Field& field, uint64_t value) {
    if (const std::string_view name = field.name_of(value); !name.empty())
        return field.type().kind == BtfType::Kind::boolean ? Json(value != 0) : Json(json_name(name));
    return field.type().is_signed ? Json(static_cast<int64_t>(value)) : Json(value);
}

Json field_json(const Field& field, Bytes whole) {
    const BtfType& type = field.type();
    if (field.is_word()) return word_json(field, field.read(whole));
    if (field.is_string()) return escape(field.bytes(whole));
    if (type.name == "in6_addr" && is_address_size(type.size)) return address_text(field.bytes(whole));
    if (type.has_fields()) {
        Json::object_t members;
        for_each_named(field, [&](std::string name, const Field& inner) {
            members.emplace_back(std::move(name), field_json(inner, whole));
        });
        return members;
    }
    if (type.kind != BtfType::Kind::array) return to_hex(field.bytes(whole));
    Json elements = Json::array();
    for (uint32_t i = 0; i < type.count; ++i) elements.push_back(field_json(field.element(i), whole));
    return elements;
}

/// Short enough for a message, however deep or long the JSON is.
std::string quote(const Json& json) {
    if (json.is_structured()) return fmt::format("an {}", json.type_name());
    return json.dump(-1, ' ', true, Json::error_handler_t::replace).substr(0, 80);
}

[[noreturn]] void refuse(const std::string& path, const Json& json, std::string_view remedy) {
    throw Error(path, fmt::format("cannot be {}", quote(json)), remedy);
}

/// Bytes that have no type, or a type that is also written as one string.
void write_bytes(std::span<uint8_t> to, const Json& json, const std::string& path, std::string_view other_form) {
    if (const auto* text = json.get_ptr<const std::string*>()) {
        auto bytes = parse_address(*text, to.size());
        if (!bytes) bytes = from_hex(*text);
        if (bytes && bytes->size() == to.size()) return void(std::ranges::copy(*bytes, to.begin()));
    }
    refuse(path, json,
           fmt::format("give {}{}{} hex digits", other_form, is_address_size(to.size()) ? "an address, or " : "",
                       to.size() * 2));
}

struct Number {
    uint64_t bits;
    bool is_negative = false;
};

std::optional<Number> parse_number(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative);
    const bool is_hex = text.starts_with("0x");
    const auto size = whole_number<uint64_t>(text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
    if (!size || (is_negative && *size > 1ULL << 63)) return std::nullopt;
    return Number{is_negative ? -*size : *size, is_negative && *size != 0};
}

std::optional<Number> number_in(const Json& json, const BtfType& type) {
    if (json.is_boolean()) return Number{json.get<bool>()};
    if (json.is_number_unsigned()) return Number{json.get<uint64_t>()};
    if (json.is_number_integer()) return Number{json.get<uint64_t>(), json.get<int64_t>() < 0};
    const auto* text = json.get_ptr<const std::string*>();
    if (!text) return std::nullopt;
    for (const Member& enumerator : type.members)
        if (json_name(enumerator.name) == *text)
            return Number{enumerator.value, type.is_signed && static_cast<int64_t>(enumerator.value) < 0};
    if (*text == "true" || *text == "false") return Number{*text == "true"};
    return parse_number(*text);
}

class Writer {
public:
    explicit Writer(std::span<uint8_t> whole) : whole_(whole) {}

    void write(const Field& field, const Json& json, const std::string& path) const {
        const BtfType& type = field.type();
        if (field.is_word()) return write_word(field, json, path);
        if (field.is_string()) return write_string(field.bytes(whole_), json, path);
        if (type.has_fields() && json.is_object()) return write_members(field, json, path);
        if (type.kind == BtfType::Kind::array && json.is_array()) return write_elements(field, json, path);
        write_bytes(field.bytes(whole_), json, path,
                    type.has_fields()                   ? "an object, or "
                    : type.kind == BtfType::Kind::array ? "an array, or "
                                                        : "");
    }

private:
    void write_word(const Field& field, const Json& json, const std::string& path) const {
        const BtfType& type = field.type();
        const uint64_t largest = UINT64_MAX >> (64 - field.bits()) >> type.is_signed;
        const auto smallest = static_cast<int64_t>(type.is_signed ? ~largest : 0);
        const auto number = number_in(json, type);
        if (number && (number->is_negative ? static_cast<int64_t>(number->bits) >= smallest : number->bits <= largest))
            return field.write(whole_, number->bits);

        const std::span bytes = field.bytes(whole_);
        if (const auto address = json.is_string() ? parse_address(json.get<std::string>(), bytes.size()) : std::nullopt)
            return void(std::ranges::copy(*address, bytes.begin()));
        std::string remedy = fmt::format("give a whole number from {} to {}", smallest, largest);
        for (const Member& enumerator : type.members.first(std::min(type.members.size(), most_names)))
            remedy += fmt::format(", or {}", enumerator.name);
        refuse(path, json, remedy);
    }

    static void write_string(std::span<uint8_t> to, const Json& json, const std::string& path) {
        auto bytes = json.is_string() ? unescape(json.get<std::string>()) : std::nullopt;
        if (!bytes || bytes->size() > to.size())
            refuse(path, json,
                   fmt::format(R"(give a string of at most {} bytes, with \\ and \xNN as its escapes)", to.size()));
        bytes->resize(to.size());
        std::ranges::copy(*bytes, to.begin());
    }

    void write_elements(const Field& field, const Json& json, const std::string& path) const {
        if (json.size() > field.type().count)
            throw Error(path, fmt::format("cannot have {} elements", json.size()),
                        fmt::format("give at most {}", field.type().count));
        for (uint32_t i = 0; i < json.size(); ++i) write(field.element(i), json[i], fmt::format("{}[{}]", path, i));
    }

    void write_members(const Field& field, const Json& json, const std::string& path) const {
        std::map<std::string, Field> fields;
        for_each_named(field, [&](std::string name, const Field& inner) { fields.emplace(std::move(name), inner); });
        for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
            const auto found = fields.find(name);
            if (found != fields.end()) {
                write(found->second, value, fmt::format("{}.{}", path, name));
                continue;
            }
            std::string names;
            for (const auto& known : fields) names += (names.empty() ? "" : ", ") + known.first;
            throw Error(path, fmt::format("has no field {}", name), "it has " + (names.empty() ? "none" : names));
        }
    }

    static constexpr size_t most_names = 16;

    std::span<uint8_t> whole_;
};

}  // namespace

Json ValueFormat::to_json(Bytes bytes) const {
    return type == 0 ? Json(to_hex(bytes)) : field_json({*types, type}, bytes);
}

std::vector<uint8_t> ValueFormat::from_json(const Json& json) const {
    std::vector<uint8_t> bytes(size);
    if (type == 0)
        write_bytes(bytes, json, name, "");
    else
        Writer(bytes).write({*types, type}, json, name);
    return bytes;
}

std::vector<uint8_t> ValueFormat::from_text(std::string_view text) const {
    const bool is_literal = type != 0 && Field{*types, type}.is_string();
    if (is_literal || !(text.starts_with('{') || text.starts_with('['))) return from_json(Json(text));
    const Json json = Json::parse(text, nullptr, false);
    if (json.is_discarded()) throw Error(name, "its value is not JSON", R"(write it as in {"field": 1} or [1, 2])");
    return from_json(json);
}

}  // namespace weir
