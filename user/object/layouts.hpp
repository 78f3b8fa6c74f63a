// The kernel's structs that are the same on every kernel, because an ABI or a protocol fixes them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weir::object {

struct Layout {
    struct Field {
        std::string_view name;
        uint32_t offset;            ///< In bytes. A bit-field's is that of the word that holds it.
        uint32_t size;              ///< Of that word, or of one element.
        uint32_t count = 0;         ///< Above 0 for an array.
        std::string_view layout{};  ///< Of a struct or a union.
        uint32_t first_bit = 0;     ///< From the least significant.
        uint32_t bit_size = 0;      ///< Above 0 for a bit-field.
    };

    std::string_view name;
    uint32_t size;
    std::vector<Field> fields;  ///< Those of anonymous members too.

    /// Null if it has none of that name.
    const Field* find(std::string_view field_name) const;
};

/// Null if no struct of that name is fixed.
const Layout* find_layout(std::string_view name);

}  // namespace weir::object
