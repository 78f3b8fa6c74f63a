// What the names in a formula stand for.
#pragma once

#include "user/agent/assertions/assertions.hpp"
#include "user/agent/assertions/formula_tokens.hpp"

namespace weir::agent {

/// It borrows all three. A name that it does not know is an `Error` at the tokens' place, with the likely fix.
class FormulaNames {
public:
    FormulaNames(const Object& object, const std::vector<MapTerms>& maps, const FormulaTokens& tokens)
        : object_(object), maps_(maps), tokens_(tokens) {}

    struct InMap {
        uint32_t map;
        std::string_view path;  ///< What follows the map's name and a dot.
    };
    struct Part {
        Field field;
        bool is_in_key = false;
    };

    const MapSpec& spec(uint32_t map) const { return (*object_.maps)[map]; }

    /// The map whose name `name` starts with.
    InMap map(std::string_view name) const;
    /// The global data that has this variable.
    InMap variable(std::string_view name) const;
    /// Whether it names a constant, and no field of that map.
    bool is_constant(std::string_view name, uint32_t map) const;
    /// A number in a map's entries: "key", "key.port", "value", "sizes[3]" or "value.sizes[3]".
    Part part(uint32_t map, std::string_view path) const;
    /// Of "visit.packets" and the like.
    uint64_t circumstance(std::string_view name) const;
    uint32_t twin_of(uint32_t map) const;
    uint32_t tally() const;
    /// Where in the tally a field is counted again.
    uint32_t shadow_of(uint32_t map, std::string_view path, bool is_by_key = false) const;

private:
    Field typed_part(uint32_t type, std::string_view path, std::string_view whole) const;

    const Object& object_;
    const std::vector<MapTerms>& maps_;
    const FormulaTokens& tokens_;
};

}  // namespace weir::agent
