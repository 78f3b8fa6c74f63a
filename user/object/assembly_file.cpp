#include "user/object/assembly_file.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/object/map_table.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

constexpr size_t max_declared_maps = 1024;

constexpr std::pair<std::string_view, uint32_t MapSpec::*> numeric_attributes[] = {{"key", &MapSpec::key_size},
                                                                                   {"value", &MapSpec::value_size},
                                                                                   {"entries", &MapSpec::max_entries},
                                                                                   {"flags", &MapSpec::flags}};

void read_hook_line(Scanner& in, Program& program) {
    if (in.take(memory_hook.name)) {
        program.hook = &memory_hook;
        program.memory_size = in.number(32);
    } else if (program.hook = hook_named(in.word()); !program.hook) {
        in.fail("there is no such hook", "use xdp, tc, socket or cgroup");
    }
}

uint32_t read_map_type(Scanner& in) {
    for (uint32_t type = 0; type <= BPF_MAP_TYPE_RINGBUF; ++type)
        if (const MapKind* kind = map_kind(type); kind && in.take(kind->name)) return type;
    if (in.peek() < '0' || in.peek() > '9') in.fail_expecting("a type of map, such as hash or array");
    return in.number(32);
}

void read_map_attribute(Scanner& in, MapSpec& map) {
    const auto* numeric = std::ranges::find_if(numeric_attributes, [&](const auto& row) { return in.take(row.first); });
    if (numeric != std::end(numeric_attributes))
        map.*numeric->second = in.number(32);
    else if (in.take("lock"))
        map.lock_offset = in.number(32);
    else if (in.take("inner"))
        map.inner = in.number(32);
    else if (in.take("member"))
        map.members.push_back({static_cast<uint32_t>(in.number(32)), in.word()});
    else if (in.take("global"))
        map.is_global_data = true;
    else if (in.take("frozen"))
        map.frozen = true;
    else if (in.take("data"))
        while (!in.at_end()) map.data.push_back(in.number(8));
    else
        in.fail_expecting("key, value, entries, flags, lock, inner, member, global, frozen or data");
}

MapSpec read_map_line(Scanner& in, const Maps& earlier) {
    if (earlier.size() == max_declared_maps) in.fail(fmt::format("there are over {} maps", max_declared_maps));
    MapSpec map{in.word()};
    if (map.name.empty()) in.fail_expecting("the map's name");
    if (std::ranges::count(earlier, map.name, &MapSpec::name) != 0) in.fail("an earlier map has that name");
    map.type = read_map_type(in);
    while (!in.at_end()) read_map_attribute(in, map);
    if (map.inner && *map.inner >= earlier.size()) in.fail("its inner map is not an earlier one", "count them from 0");
    if (const char* flaw = object::flaw_in_layout(map)) in.fail(flaw);
    return map;
}

std::string map_line(const MapSpec& map) {
    std::string line = fmt::format(".map {} {}", map.name, object::type_name_of(map));
    for (const auto& [name, field] : numeric_attributes)
        if (map.*field != 0) line += fmt::format(" {} {}", name, map.*field);
    if (map.lock_offset) line += fmt::format(" lock {}", *map.lock_offset);
    if (map.inner) line += fmt::format(" inner {}", *map.inner);
    for (const auto& [key, name] : map.members) line += fmt::format(" member {} {}", key, name);
    if (map.is_global_data) line += " global";
    if (map.frozen) line += " frozen";
    if (!map.data.empty()) line += fmt::format(" data {}", fmt::join(map.data, " "));
    return line + '\n';
}

}  // namespace

Program read_assembly(std::string_view text, std::string_view file, const Hook& hook) {
    Program program{.hook = &hook};
    Maps maps;
    const Assembled assembled = assemble(text, file, [&](Scanner& in) {
        if (in.take(".hook"))
            read_hook_line(in, program);
        else if (in.take(".map"))
            maps.push_back(read_map_line(in, maps));
        else
            return false;
        in.expect_end();
        return true;
    });
    if (assembled.code.empty()) throw Error(file, "holds no instructions");
    program.slots = encode(assembled.code);
    program.maps = std::make_shared<const Maps>(std::move(maps));
    for (uint32_t pc = 0; const uint32_t line : assembled.lines) program.origins.push_back({pc++, line});
    return program;
}

std::string write_assembly(const Program& program, const Code& code) {
    std::string text = fmt::format(".hook {}", program.hook->name);
    text += program.hook == &memory_hook ? fmt::format(" {}\n", program.memory_size) : "\n";
    for (const MapSpec& map : *program.maps) text += map_line(map);
    return text + disassemble(code);
}

}  // namespace weir
