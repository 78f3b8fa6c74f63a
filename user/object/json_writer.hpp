#pragma once

#include "user/object/field.hpp"

namespace weir {

/// Writes what `ValueFormat::to_json` gives, without building it. It walks the type once, not once for each value,
/// which is what makes a large map quick to print. It borrows the format's types.
class JsonWriter {
public:
    explicit JsonWriter(const ValueFormat& format);

    void append(std::string& text, Bytes value) const;

private:
    /// Some punctuation and names, and then one number or string.
    struct Step {
        enum class Kind : uint8_t { little_endian, big_endian, other };

        std::string before;
        Kind kind;
        uint32_t offset;
        uint32_t size;
        object::Field field;
    };

    void add(const object::Field& field);

    std::vector<Step> steps_;
    std::string rest_;  ///< What follows the last step.
    bool is_typed_;
};

}  // namespace weir
