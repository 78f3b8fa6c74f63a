// A map's keys and values, as JSON and as text for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "user/object/types.hpp"
#include "vm/program/map.hpp"

namespace weir {

/// How some bytes are to be read. It borrows `types`. Each function requires exactly `size` bytes.
struct ValueFormat {
    struct Column {
        std::string name;  ///< Such as "flow.port". Empty if the value is not a struct.
        std::string text;
    };

    const Types* types = nullptr;
    TypeId type = 0;  ///< If 0, the bytes are a string of hex digits.
    uint32_t size = 0;
    std::string name;  ///< Of the whole, to start each error.
    std::string hint;  ///< A name that may tell that the whole is an address, as a field's name does.

    /// Integers are numbers, `__be` ones in host order. Enumerators are names, and arrays of `char` are strings.
    nlohmann::ordered_json to_json(Bytes bytes) const;
    /// Takes what `to_json` gives, and addresses as text. What is left out is zero. Throws an `Error` that names the
    /// field.
    std::vector<uint8_t> from_json(const nlohmann::ordered_json& json) const;
    /// The same for a command line's word: JSON, or what a JSON string would hold.
    std::vector<uint8_t> from_text(std::string_view text) const;

    /// One printable line, such as `{source=10.0.0.1 port=80}`.
    std::string to_text(Bytes bytes) const;
    /// The same, as the cells of a table's row. The names do not depend on the bytes.
    std::vector<Column> to_columns(Bytes bytes) const;
};

/// `types` may be null. Global data's value is a struct of its variables.
ValueFormat key_format(const Types* types, const MapSpec& map);
ValueFormat value_format(const Types* types, const MapSpec& map);
ValueFormat variable_format(const Types& types, const Member& variable);

}  // namespace weir
