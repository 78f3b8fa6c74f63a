#include "user/object/map_match.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/object/field.hpp"
#include "user/object/map_table.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

/// What a field is by itself. Fields that are described alike can differ only in their members or elements.
std::string nature_of(const object::Field& field) {
    const BtfType& type = field.type();
    const auto number = [&](std::string_view what) { return fmt::format("{} of {} bits", what, field.bits()); };
    switch (type.kind) {
    case BtfType::Kind::integer:
        return number(field.is_big_endian() ? "a big-endian integer"
                      : type.is_signed      ? "a signed integer"
                                            : "an unsigned integer");
    case BtfType::Kind::boolean: return number("a truth value");
    case BtfType::Kind::enumeration: return number("an enumeration");
    case BtfType::Kind::floating: return number("a floating-point number");
    case BtfType::Kind::pointer: return "a pointer";
    case BtfType::Kind::array: return fmt::format("an array of {}", type.count);
    case BtfType::Kind::structure: return "a struct";
    case BtfType::Kind::union_: return "a union";
    default: return "not data";
    }
}

class MapMatcher {
public:
    MapMatcher(const DeclaredMap& first, const DeclaredMap& second) : first_(first), second_(second) {}

    /// Types come before sizes, since a field says more than a total does.
    void run() const {
        const MapSpec &a = *first_.spec, &b = *second_.spec;
        compare("its type", object::type_name_of(a), object::type_name_of(b));
        compare_formats("key", key_format(first_.types, a), key_format(second_.types, b));
        compare_formats("value", value_format(first_.types, a), value_format(second_.types, b));
        compare("max_entries", a.max_entries, b.max_entries);
        compare("map_flags", a.flags, b.flags);
        compare("its lock", lock_of(a), lock_of(b));
        compare("its pinning", a.pinned ? "on" : "off", std::string_view(b.pinned ? "on" : "off"));
    }

private:
    static std::string lock_of(const MapSpec& map) {
        return map.lock_offset ? fmt::format("at byte {}", *map.lock_offset) : "missing";
    }
    static std::string place_of(const object::Field& field) {
        return field.bit_offset % 8 == 0 ? fmt::format("at byte {}", field.bit_offset / 8)
                                         : fmt::format("at bit {}", field.bit_offset);
    }

    void compare(std::string_view what, const auto& in_first, const auto& in_second) const {
        if (in_first == in_second) return;
        throw Error("the map " + first_.spec->name,
                    fmt::format("{} is {} in {}, but {} in {}", what, in_first, first_.file, in_second, second_.file),
                    "declare it alike in both, or rename one if they are not meant to be shared");
    }

    void compare_formats(const std::string& path, const ValueFormat& a, const ValueFormat& b) const {
        if (a.type != 0 && b.type != 0) compare_fields(path, {*a.types, a.type}, {*b.types, b.type});
        compare("the size of its " + path, a.size, b.size);
    }

    void compare_fields(const std::string& path, const object::Field& a, const object::Field& b) const {
        compare(path, nature_of(a), nature_of(b));
        compare(path, place_of(a), place_of(b));
        const BtfType& type = a.type();
        if (type.kind == BtfType::Kind::array && type.count > 0)
            compare_fields(path + "[]", a.element(0), b.element(0));
        if (type.has_fields() || type.kind == BtfType::Kind::enumeration) compare_members(path, a, b);
        compare("the size of " + path, type.size, b.type().size);
    }

    void compare_members(const std::string& path, const object::Field& a, const object::Field& b) const {
        const std::span ours = a.type().members, theirs = b.type().members;
        for (size_t i = 0; i < std::max(ours.size(), theirs.size()); ++i) {
            const auto name_in = [&](std::span<const Member> members) {
                return i >= members.size() ? "missing" : fmt::format("\"{}\"", members[i].name);
            };
            compare(fmt::format("member {} of {}", i + 1, path), name_in(ours), name_in(theirs));
            const std::string inner = ours[i].name.empty() ? path : fmt::format("{}.{}", path, ours[i].name);
            if (a.type().has_fields())
                compare_fields(inner, a.member(ours[i]), b.member(theirs[i]));
            else
                compare(inner, static_cast<int64_t>(ours[i].value), static_cast<int64_t>(theirs[i].value));
        }
    }

    const DeclaredMap& first_;
    const DeclaredMap& second_;
};

}  // namespace

void check_match(const DeclaredMap& first, const DeclaredMap& second) { MapMatcher(first, second).run(); }

}  // namespace weir
