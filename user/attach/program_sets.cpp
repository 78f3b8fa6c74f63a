#include "user/attach/program_sets.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include "user/attach/generated.hpp"
#include "user/hook/libbpf.hpp"
#include "user/object/bare_types.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr const char* drop_selected = R"(
    jeq32 r0, {rejected}, keep
    jeq32 r0, {selected}, drop
    lddw r1, map_value {counts}
    mov r2, 1
    lock add [r1], r2
drop:
    mov32 r0, {drop}
    exit
keep:
    mov32 r0, {keep}
    exit
)";

/// Gives `counts` the type of a section with one variable.
std::shared_ptr<const Types> describe_counts(MapSpec& counts) {
    const BtfBuilder types = empty_btf();
    const int number = btf__add_int(types.get(), "unsigned long long", counts.value_size, 0);
    const int variable = btf__add_var(types.get(), "too_deep", BTF_VAR_GLOBAL_ALLOCATED, number);
    counts.value_type = btf__add_datasec(types.get(), counts.name.c_str(), counts.value_size);
    btf__add_datasec_var_info(types.get(), variable, 0, counts.value_size);
    return types_from_btf(raw_btf(types), {counts}, counts.name);
}

HookFilter filter_for(const Expression& expression, const HookPlace& place) {
    if (place.hook != &cgroup_hook && !network_device(place.target).has_ethernet_headers)
        throw Error(place.target, "its packets have no Ethernet header, which an expression at a hook expects",
                    "use an interface that carries them, or a cgroup");
    HookFilter filter =
        expression.for_hook(*place.hook, {InnerFilter::selected, InnerFilter::rejected, InnerFilter::too_deep});
    if (filter.sees_tags && place.hook == &xdp_hook && network_device(place.target).strips_tags)
        throw Error(place.target, "it takes VLAN tags out before XDP sees them, and the expression depends on those",
                    fmt::format("use --hook tc, or run ethtool -K {} rxvlan off", place.target));
    return filter;
}

}  // namespace

ProgramSet programs_from(const ProgramFile& file, Prepared prepared) {
    auto& [entries, clearance, maps] = prepared;
    ProgramSet set{.programs = std::move(clearance.programs),
                   .contents = std::move(maps),
                   .types = file.object.types,
                   .source = file.name,
                   .takes_fragments = entries.front()->section.starts_with("xdp.frags"),
                   .oversight = std::move(clearance.oversight),
                   .name = clearance.name};
    if (file.is_elf) set.licence = file.object.licence;
    for (const Object::Entry* entry : entries) set.functions.push_back(entry->functions);
    set.functions.resize(set.programs.size(), entries.front()->functions);  // Admission may add a copy of the first.
    return set;
}

std::optional<bool> direction_in(std::string_view section) {
    if (section.ends_with("egress")) return true;
    return section.ends_with("ingress") ? std::optional(false) : std::nullopt;
}

HookPlace place_for(const Object::Entry& entry, HookPlace place) {
    place.hook = entry.program.hook;
    const bool has_directions = place.hook == &tc_hook || place.hook == &cgroup_hook;
    if (has_directions && !place.is_egress) place.is_egress = direction_in(entry.section);
    return place;
}

InnerFilter::InnerFilter(const Expression& expression, const HookPlace& place)
    : filter(filter_for(expression, place)), maps(std::make_shared<Maps>(*filter.program.program().maps)) {}

ProgramSet dropping(const Expression& expression, const HookPlace& place) {
    const Hook& hook = *place.hook;
    if (&hook == &socket_hook)
        throw Error("--drop", "a packet socket only gets copies of packets", "use xdp, tc or a cgroup");
    const InnerFilter inner(expression, place);
    ProgramSet set{.contents = inner.filter.maps, .takes_fragments = true};
    set.types = describe_counts(inner.maps->emplace_back(attach::single_value("counts", sizeof(uint64_t))));
    const int drop = &hook == &xdp_hook ? XDP_DROP : &hook == &tc_hook ? TC_ACT_SHOT : 0;
    const std::string text =
        fmt::format(fmt::runtime(drop_selected), fmt::arg("rejected", +InnerFilter::rejected),
                    fmt::arg("selected", +InnerFilter::selected), fmt::arg("counts", inner.maps->size() - 1),
                    fmt::arg("drop", drop), fmt::arg("keep", static_cast<int32_t>(hook.neutral_verdict)));
    set.programs.push_back(attach::generate_after(inner.filter.program, "drop", text, inner.maps));
    return set;
}

}  // namespace weir
