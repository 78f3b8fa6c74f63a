#include "user/object/assignments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "user/object/field.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using NamedFields = std::vector<std::pair<std::string, object::Field>>;

/// Every field at every depth, with a path such as "flow.port".
void list_fields(NamedFields& fields, const object::Field& field, const std::string& prefix) {
    if (!field.type().has_fields()) return;
    for (const Member& member : field.type().members) {
        const std::string path = prefix + std::string(member.name);
        if (!member.name.empty()) fields.emplace_back(path, field.member(member));
        list_fields(fields, field.member(member), member.name.empty() ? prefix : path + '.');
    }
}

void assign_field(const ValueFormat& format, const NamedFields& fields, std::string_view path, std::string_view text,
                  std::span<uint8_t> value) {
    const auto found = std::ranges::find(fields, path, &NamedFields::value_type::first);
    if (found == fields.end()) {
        std::vector<std::string_view> paths;
        for (const auto& [known, field] : fields) paths.push_back(known);
        throw Error(format.name, fmt::format("has no field {}", path),
                    fmt::format("it has {}", fmt::join(paths, ", ")));
    }
    const object::Field& field = found->second;
    const ValueFormat part{format.types, field.id, field.type().size, fmt::format("{}.{}", format.name, path)};
    const std::vector<uint8_t> bytes = part.from_text(text);
    if (field.bit_size == 0) return void(std::ranges::copy(bytes, field.bytes(value).begin()));
    const uint64_t number = object::Field{field.types, field.id}.read(bytes);
    field.write(value, number);
    if (field.read(value) != number)
        throw Error(part.name, fmt::format("cannot be {}", text), fmt::format("it has {} bits", field.bit_size));
}

}  // namespace

void assign(const ValueFormat& format, std::span<const std::string> words, std::span<uint8_t> value) {
    NamedFields fields;
    if (format.type != 0) list_fields(fields, {*format.types, format.type}, "");
    for (const std::string_view word : words) {
        const size_t equals = word.find('=');
        if (fields.empty() || equals == word.npos || word.starts_with('{'))
            std::ranges::copy(format.from_text(word), value.begin());
        else
            assign_field(format, fields, word.substr(0, equals), word.substr(equals + 1), value);
    }
}

}  // namespace weir
