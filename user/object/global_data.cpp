#include "user/object/global_data.hpp"

#include <linux/bpf.h>

#include "user/object/values.hpp"

namespace weir::object {
namespace {

/// A section of zeros takes no room in the file, so nothing else bounds it.
constexpr uint64_t max_section_size = 256 << 20;

/// clang names a function's static variables "function.name", and printk's formats "function.____fmt".
bool is_format(const Member& variable) { return variable.name.find(".____fmt") != std::string_view::npos; }

[[noreturn]] void no_such_variable(const Maps& maps, const Types& types, std::string_view name, std::string_view file) {
    std::string names;
    for (const MapSpec& map : maps) {
        if (!map.is_global_data) continue;
        for (const Member& variable : types[map.value_type].members)
            if (!is_format(variable)) names += fmt::format("{}{}", names.empty() ? "" : ", ", variable.name);
    }
    throw Error(file, fmt::format("has no global variable {}", name),
                names.empty() ? "declare one, as in: const volatile int limit = 10" : "it has " + names);
}

}  // namespace

void add_global_data(MapTable& table, const ElfFile& elf, const Types* types) {
    for (const Section& section : elf.sections()) {
        const bool is_constant = section.role == Section::Role::constants;
        if (!is_constant && section.role != Section::Role::data) continue;
        if (section.size > max_section_size)
            throw Error(elf.file(), fmt::format("has over 256 MiB of global data in {}", section.name),
                        "keep it in an array map");
        MapSpec map{.name = std::string(section.name),
                    .type = BPF_MAP_TYPE_ARRAY,
                    .key_size = sizeof(uint32_t),
                    .value_size = static_cast<uint32_t>(section.size),
                    .max_entries = 1,
                    .flags = is_constant ? uint32_t{BPF_F_RDONLY_PROG} : 0,
                    .is_global_data = true,
                    .data = {section.bytes.begin(), section.bytes.end()},
                    .frozen = is_constant};
        if (types) set_types(map, *types, 0, types->of_section(section.index));
        table.add(std::move(map), Location{section.index, 0});
    }
}

void apply_setting(Maps& maps, const Types* types, std::string_view setting, std::string_view file) {
    const size_t equals = setting.find('=');
    if (equals == setting.npos) throw Error(setting, "gives no value", "write NAME=VALUE");
    const std::string_view name = setting.substr(0, equals);
    if (!types) throw Error(file, fmt::format("has no BTF to find {} in", name), "compile it with -g");

    bool is_found = false;  // In a pipeline, several stages may have it.
    for (MapSpec& map : maps) {
        if (!map.is_global_data) continue;
        const auto variables = (*types)[map.value_type].members;
        const auto variable = std::ranges::find(variables, name, &Member::name);
        if (variable == variables.end()) continue;
        const std::vector<uint8_t> bytes = variable_format(*types, *variable).from_text(setting.substr(equals + 1));
        const size_t offset = variable->bit_offset / 8;
        map.data.resize(std::max(map.data.size(), offset + bytes.size()));
        std::ranges::copy(bytes, map.data.begin() + offset);
        is_found = true;
    }
    if (!is_found) no_such_variable(maps, *types, name, file);
}

}  // namespace weir::object
