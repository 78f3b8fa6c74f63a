#include "user/object/btf_maps.hpp"

#include <linux/bpf.h>

namespace weir::object {
namespace {

struct Definition {
    MapSpec map;
    const Member* values = nullptr;  ///< The array of its members, if it has one.
};

class DefinitionReader {
public:
    DefinitionReader(const Types& types, std::string_view file, std::string name)
        : types_(types), file_(file), name_(std::move(name)) {}

    Definition read(TypeId id) const {
        const BtfType& type = types_.plain(id);
        if (type.kind != BtfType::Kind::structure) fail("is not a struct", "define it with __uint and __type");
        Definition definition{.map = {.name = name_}};
        MapSpec& map = definition.map;
        TypeId key = 0;
        TypeId value = 0;
        for (const Member& field : type.members) {
            // clang-format off
            if      (field.name == "type")        map.type = number(field);
            else if (field.name == "max_entries") map.max_entries = number(field);
            else if (field.name == "map_flags")   map.flags = number(field);
            else if (field.name == "key_size")    map.key_size = number(field);
            else if (field.name == "value_size")  map.value_size = number(field);
            else if (field.name == "key")         key = pointee(field.type, field);
            else if (field.name == "value")       value = pointee(field.type, field);
            else if (field.name == "pinning")     map.pinned = number(field) != 0;
            else if (field.name == "values")      definition.values = &field;
            // clang-format on
            else if (field.name != "numa_node" && field.name != "map_extra")
                fail(fmt::format("has the unknown attribute {}", field.name), "check its spelling");
        }
        if (key != 0) set_size(map.key_size, types_[key].size, "key");
        if (value != 0) set_size(map.value_size, types_[value].size, "value");
        set_types(map, types_, key, value);
        if (definition.values && !holds_maps(map) && map.type != BPF_MAP_TYPE_PROG_ARRAY)
            fail("has values", "only a program array or a map of maps can");
        return definition;
    }

    TypeId member_type(const Member& values) const {
        const BtfType& array = types_.plain(values.type);
        if (array.kind != BtfType::Kind::array) malformed(values);
        return pointee(array.target, values);
    }

private:
    [[noreturn]] void fail(std::string_view cause, std::string_view remedy) const {
        throw Error(file_, fmt::format("the map {} {}", name_, cause), remedy);
    }
    [[noreturn]] void malformed(const Member& field) const {
        fail(fmt::format("has a malformed {}", field.name), "define it with libbpf's __uint, __type or __array");
    }

    TypeId pointee(TypeId id, const Member& field) const {
        const BtfType& pointer = types_.plain(id);
        if (pointer.kind != BtfType::Kind::pointer) malformed(field);
        return pointer.target;
    }

    /// A number is written as a pointer to an array of that length.
    uint32_t number(const Member& field) const {
        const BtfType& array = types_.plain(pointee(field.type, field));
        if (array.kind != BtfType::Kind::array) malformed(field);
        return array.count;
    }

    void set_size(uint32_t& size, uint32_t stated, std::string_view what) const {
        if (size != 0 && size != stated)
            fail(fmt::format("gives its {} both {} and {} bytes", what, size, stated), "state the size once");
        size = stated;
    }

    const Types& types_;
    std::string_view file_;
    std::string name_;
};

/// A map whose `values` start at `offset` in the section, and end where the next map starts.
struct Container {
    MapIndex index;
    uint64_t offset;
    const Member* values;
};

std::string member_name(const MapSpec& container, Location target, const MapTable& table, Routines& routines) {
    if (holds_maps(container)) {
        const auto member = table.find(target);
        return member ? table.maps[*member].name : "";
    }
    const auto [routine, pc] = routines.find(target);
    return std::string(routine && pc == 0 ? routine->name : "");
}

void add_members(MapTable& table, const ElfFile& elf, const Section& section, std::span<const Container> containers,
                 Routines& routines) {
    for (const Relocation& relocation : section.relocations) {
        const auto after = std::ranges::upper_bound(containers, relocation.offset, {}, &Container::offset);
        if (after == containers.begin()) damaged(elf.file(), "a relocation in .maps is not among a map's values");
        const Container& container = *std::prev(after);
        const MapSpec& map = table.maps[container.index];
        const Location target = relocation.target + load<uint64_t>(&section.bytes[relocation.offset]);
        const std::string name = member_name(map, target, table, routines);
        if (name.empty())
            throw Error(elf.file(), fmt::format("the map {} cannot hold {}", map.name, relocation.name),
                        "fill it with this object's own programs or maps");
        table.add_member(container.index, (relocation.offset - container.offset) / sizeof(uint64_t), name);
    }
}

}  // namespace

void add_btf_maps(MapTable& table, const ElfFile& elf, const Types* types, Routines& routines) {
    const Section* section = elf.find_section(".maps");
    if (!section || section->role != Section::Role::maps) return;
    const TypeId description = types ? types->of_section(section->index) : 0;
    if (description == 0) throw Error(elf.file(), "has maps in .maps, but no BTF to define them", "compile it with -g");

    std::vector<Container> containers;
    for (const Member& variable : (*types)[description].members) {
        const Location location{section->index, variable.bit_offset / 8};
        auto [map, values] = DefinitionReader(*types, elf.file(), std::string(variable.name)).read(variable.type);
        const MapIndex index = table.add(std::move(map), location);
        if (values) containers.push_back({index, location.offset + values->bit_offset / 8, values});
    }
    for (const Container& container : containers) {
        if (!holds_maps(table.maps[container.index])) continue;
        const DefinitionReader reader(*types, elf.file(), table.maps[container.index].name + ".inner");
        MapSpec inner = reader.read(reader.member_type(*container.values)).map;
        inner.is_template = true;
        table.nest(container.index, table.add(std::move(inner), std::nullopt));
    }
    std::ranges::sort(containers, {}, &Container::offset);
    add_members(table, elf, *section, containers, routines);
}

}  // namespace weir::object
