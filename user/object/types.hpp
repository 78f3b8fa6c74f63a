// The C types of an object: its BTF, checked once so that nothing that walks it needs checks of its own.
#pragma once

#include <string_view>
#include <vector>

#include "vm/base/bytes.hpp"

namespace weir {

namespace object {
struct Section;
}  // namespace object

using TypeId = uint32_t;  ///< 0 is `void`.

/// A field of a struct or a union, an enumerator, a parameter, or a variable in a section.
struct Member {
    std::string_view name;
    TypeId type = 0;
    uint32_t bit_size = 0;  ///< 0 unless it is a bit-field.
    uint64_t bit_offset = 0;
    uint64_t value = 0;  ///< An enumerator's, sign-extended if its type is signed.
};

struct BtfType {
    enum class Kind : uint8_t {
        none,  ///< `void`, or a struct that is only declared.
        integer,
        boolean,
        enumeration,
        floating,
        pointer,
        array,
        structure,
        union_,
        alias,  ///< A typedef, or a qualifier, which has no name.
        prototype,
        function,
        variable,
        section,  ///< Global data, which is like a struct of its variables.
    };

    Kind kind = Kind::none;
    bool is_signed = false;
    std::string_view name;
    uint32_t size = 0;   ///< In bytes. 0 for what has none.
    TypeId target = 0;   ///< What it points to, holds, renames, returns or is an instance of.
    uint32_t count = 0;  ///< An array's elements.
    std::span<const Member> members;
    /// How many fields and elements a walk over one value meets. Unions of unions can make it vast, so it saturates,
    /// which it also does for a bit-field that is too wide to be read as a number.
    uint32_t parts = 1;

    bool is_number() const { return kind == Kind::integer || kind == Kind::boolean || kind == Kind::enumeration; }
    bool has_fields() const { return kind == Kind::structure || kind == Kind::union_ || kind == Kind::section; }
};

/// Every id in it names a type, every field lies within its struct, and no type holds others deeper than `max_depth`.
class Types {
public:
    static constexpr unsigned max_depth = 64;

    /// Throws an `Error` if they are damaged. `sections` give the sizes of global data and the places of its variables,
    /// which clang leaves out. It keeps nothing of its arguments.
    Types(Bytes btf, std::span<const object::Section> sections, std::string_view file);
    Types(const Types&) = delete;
    Types& operator=(const Types&) = delete;

    /// Ids are below this.
    TypeId count() const { return types_.size(); }
    const BtfType& operator[](TypeId id) const { return types_[id]; }
    /// Without its typedefs and qualifiers.
    const BtfType& plain(TypeId id) const {
        while (types_[id].kind == BtfType::Kind::alias) id = types_[id].target;
        return types_[id];
    }

    /// The type of the section with that index, or 0.
    TypeId of_section(uint32_t index) const { return section_types_[index]; }
    /// The table that names, and the text of .BTF.ext, are offsets into.
    Bytes strings() const { return strings_; }
    /// As the kernel wants it: sections have their sizes, variables have their offsets, and externs are gone.
    Bytes btf() const { return btf_; }

private:
    class Parser;

    std::vector<uint8_t> strings_;
    std::vector<uint8_t> btf_;
    std::vector<BtfType> types_;
    std::vector<Member> members_;
    std::vector<TypeId> section_types_;
};

}  // namespace weir
