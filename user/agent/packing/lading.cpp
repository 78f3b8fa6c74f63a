#include "user/agent/packing/lading.hpp"

#include <bpf/btf.h>
#include <fmt/core.h>
#include <linux/bpf.h>

#include "user/agent/admit.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/attach/generated.hpp"
#include "user/filter/expression.hpp"
#include "user/object/bare_types.hpp"
#include "user/object/pipeline.hpp"
#include "user/run/choose.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

/// It follows a filter, and raises `match_counters`.
constexpr const char* count_matches = R"(
    jeq32 r0, {rejected}, done
    lddw r1, map_value {map}
    mov r2, 1
    jeq32 r0, {selected}, count
    lock add [r1+16], r2
    ja done
count:
    lock add [r1], r2
    {length}
    lock add [r1+8], r2
done:
    mov32 r0, {neutral}
    exit
)";
constexpr HookFilter::Verdicts match_verdicts{.selected = 0, .rejected = 1, .too_deep = 2};
constexpr const char* match_counters[] = {"packets", "bytes", "too_deep"};

/// Gives whatever fails in `action` the line of `setting`.
auto blaming(const Setting& setting, const auto& action) try { return action(); } catch (const Error& error) {
    setting.fail(error.what());
}

const Hook* hook_from(const Setting& settings) {
    const auto stated = settings.find("hook");
    Setting::Words names;
    for (const Hook* hook : packet_hooks) names.push_back(hook->name);
    return stated ? packet_hooks[stated->choice(names, "a hook")] : nullptr;
}

std::shared_ptr<const Types> describe_matches(MapSpec& matches) {
    const std::unique_ptr<btf, decltype(&btf__free)> types(btf__new_empty(), btf__free);
    if (!types) throw std::bad_alloc();
    const int number = btf__add_int(types.get(), "unsigned long long", sizeof(uint64_t), 0);
    std::vector<int> variables;
    for (const char* name : match_counters)
        variables.push_back(btf__add_var(types.get(), name, BTF_VAR_GLOBAL_ALLOCATED, number));
    matches.value_type = btf__add_datasec(types.get(), matches.name.c_str(), matches.value_size);
    for (size_t index = 0; index < variables.size(); ++index)
        btf__add_datasec_var_info(types.get(), variables[index], index * sizeof(uint64_t), sizeof(uint64_t));
    uint32_t size = 0;
    const auto* bytes = static_cast<const uint8_t*>(btf__raw_data(types.get(), &size));
    return types_from_btf({bytes, size}, {matches}, matches.name);
}

/// A packet socket sees both directions, as a capture would have them, and can disturb nothing.
Cargo filter_cargo(const Setting& filter, const Manifest& manifest) {
    const Hook* stated = hook_from(manifest.settings);
    const Hook& hook = stated ? *stated : socket_hook;
    const std::string text = filter.text();
    const HookFilter compiled = blaming(filter, [&] {
        return Expression(text, {.warn = manifest.warn, .folder = manifest.folder}).for_hook(hook, match_verdicts);
    });
    if (compiled.sees_tags && &hook == &xdp_hook)
        filter.fail("it depends on VLAN tags, which a host's device may take out before XDP", "leave out the hook");

    const auto maps = std::make_shared<Maps>(*compiled.program.program().maps);
    maps->push_back(attach::single_value("matches", std::size(match_counters) * sizeof(uint64_t)));
    Cargo cargo{.file = {.name = "filter", .object = {.maps = maps, .types = describe_matches(maps->back())}}};
    const char* length = &hook == &xdp_hook ? "ldxw r2, [r6+4]; ldxw r3, [r6]; sub r2, r3" : "ldxw r2, [r6]";
    const std::string counting =
        fmt::format(fmt::runtime(count_matches), fmt::arg("rejected", match_verdicts.rejected),
                    fmt::arg("selected", match_verdicts.selected), fmt::arg("map", maps->size() - 1),
                    fmt::arg("length", length), fmt::arg("neutral", static_cast<int32_t>(hook.neutral_verdict)));
    cargo.file.object.programs.push_back(
        {std::string(hook.name), attach::generate_after(compiled.program, "count_matches", counting, maps).program()});
    cargo.duties.emplace_back();
    return cargo;
}

std::string path_from(const Setting& setting, const Manifest& manifest) {
    const std::string name = setting.text();
    if (name.empty() || name == "-") setting.fail(fmt::format("{} names no file", setting.key()));
    if (name.ends_with(".c"))
        setting.fail(fmt::format("{} is C, which has to be compiled first", name),
                     "run clang -O2 -g -target bpf -c on it, and name the object");
    return manifest.folder / name;
}

weir::Stage read_named(const Setting& program, const Manifest& manifest) {
    ObjectOptions options{hook_from(manifest.settings)};
    const std::string path = path_from(program, manifest);
    if (const auto set = manifest.settings.find("set"))
        for (const Setting& value : set->members())
            options.settings.push_back(value.key() + "=" + value_text_of(value));
    if (const auto then = manifest.settings.find("then"))
        for (const Setting& item : then->items()) options.then.push_back(path_from(item, manifest));
    weir::Stage first = blaming(program, [&] { return weir::Stage::read(path, {options.hook}); });
    if (!options.then.empty())
        first.file = blaming(manifest.settings.require("then"), [&] { return read_pipeline(first, options); });
    else if (!options.settings.empty())
        first = blaming(manifest.settings.require("set"), [&] { return weir::Stage::read(path, options); });
    return first;
}

/// Leaves what no packed program could use out of program arrays, and sizes a perf array for each host's own CPUs.
std::shared_ptr<const Maps> maps_for_hosts(Maps maps, const std::vector<Object::Entry>& programs) {
    const auto is_left_behind = [&](const MapSpec::Member& member) {
        return std::ranges::none_of(programs,
                                    [&](const Object::Entry& one) { return one.program.name == member.name; });
    };
    for (MapSpec& map : maps) {
        if (map.type == BPF_MAP_TYPE_PROG_ARRAY) std::erase_if(map.members, is_left_behind);
        if (map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY) map.max_entries = 0;
    }
    return std::make_shared<const Maps>(std::move(maps));
}

Cargo cargo_of(const weir::Stage& named, const Hook* hook) {
    const ProgramFile& file = named.file;
    Cargo cargo{.file = file};
    std::vector<Object::Entry>& programs = cargo.file.object.programs;
    programs.clear();
    const auto add = [&](const Object::Entry& entry, Duty duty) {
        programs.push_back(entry);
        cargo.duties.push_back(duty);
    };
    for (const Object::Entry* entry :
         choose_programs(file, named.program, named.program ? nullptr : hook, "write program = \"FILE:PROGRAM\"")) {
        if (duty_of(*entry)) throw Error(file.name, fmt::format("{} takes no packets", entry->program.name));
        add(*entry, {programs.empty() ? Duty::Kind::packets : Duty::Kind::tail_call});
    }
    for (const Object::Entry& entry : file.object.programs)
        if (const std::optional<Duty> duty = duty_of(entry)) add(entry, *duty);

    cargo.file.object.maps = maps_for_hosts(*file.object.maps, programs);
    for (Object::Entry& entry : programs) entry.program.maps = cargo.file.object.maps;
    return cargo;
}

}  // namespace

Cargo load_cargo(const Manifest& manifest) {
    if (const auto filter = manifest.settings.find("filter")) return filter_cargo(*filter, manifest);
    const Setting program = manifest.settings.require("program");
    const weir::Stage named = read_named(program, manifest);
    const Hook* hook = hook_from(manifest.settings);
    Cargo cargo = blaming(program, [&] { return cargo_of(named, hook); });
    const Program& first = cargo.file.object.programs.front().program;
    if (hook && first.hook && first.hook != hook)
        manifest.settings.require("hook").fail(fmt::format("{} is a program for {}", first.name, first.hook->name),
                                               "leave out the hook, or change the program's section");
    return cargo;
}

}  // namespace weir::agent
