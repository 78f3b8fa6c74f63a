#include "user/domain/grants.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/object/map_match.hpp"
#include "user/run/prepare.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using Holder = DomainPlan::Grant::Holder;

/// Other kinds hold descriptors or have a single reader, and a map of maps could reach one by another name.
const MapSpec& grantable_map(const ProgramFile& file, const std::string& domain, const std::string& name) {
    const Maps& maps = *file.object.maps;
    const auto fail = [&](std::string_view cause, std::string_view remedy = {}) {
        throw Error("domain " + domain, fmt::format("it is granted {}, but {}", name, cause), remedy);
    };
    const auto map = std::ranges::find(maps, name, &MapSpec::name);
    if (map == maps.end()) fail(file.name + " has no such map");
    const MapKind* kind = map_kind(map->type);
    if (map->is_global_data || map->frozen || !kind || !(kind->uses & (updates | queues)))
        fail("that cannot be shared", "use a hash, an array, a trie, a queue or a stack");
    if (std::ranges::any_of(maps, [](const MapSpec& other) { return other.inner.has_value(); }))
        fail("a program with a map of maps can share nothing");
    return *map;
}

void make_read_only(Object& object, MapIndex index) {
    Maps maps = *object.maps;
    maps[index].flags |= BPF_F_RDONLY_PROG;
    replace_maps(object, std::move(maps));
}

/// Even a look-up changes which entry an LRU map evicts next.
bool can_shape(const Holder& holder, const MapSpec& map) {
    return holder.writes || map.type == BPF_MAP_TYPE_LRU_HASH || map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/// The terms on which a domain's secrets are in the map, or null if it puts none there.
const Secrecy::Terms* secrets_from(const DomainPlan& plan, const Holder& holder, const Resident& resident,
                                   const std::string& map) {
    const bool is_source = can_shape(holder, (*resident.file.object.maps)[resident.index_of(map)]) ||
                           plan.domains[holder.domain].policy->secret.maps.contains(map);
    const auto& secret_maps = resident.clearance.oversight.secrecy.maps;
    const auto found = secret_maps.find(map);
    return is_source && found != secret_maps.end() ? &found->second : nullptr;
}

}  // namespace

void apply_grant(const DomainPlan& plan, const DomainPlan::Grant& grant, Residents& residents) {
    const auto declared_by = [&](const Holder& holder) {
        const ProgramFile& file = residents.at(holder.domain).file;
        return DeclaredMap{&grantable_map(file, plan.domains[holder.domain].name, grant.map), file.object.types.get(),
                           file.name};
    };
    // Each pair, since one without BTF matches two that do not match each other.
    for (auto first = grant.holders.begin(); first != grant.holders.end(); ++first)
        for (auto second = first + 1; second != grant.holders.end(); ++second)
            check_match(declared_by(*first), declared_by(*second));
    for (const Holder& holder : grant.holders) {
        Resident& resident = residents.at(holder.domain);
        if (!holder.writes) make_read_only(resident.file.object, resident.index_of(grant.map));
    }
}

std::set<DomainPlan::Id> carry_labels(const DomainPlan& plan, const DomainPlan::Grant& grant, Residents& residents) {
    std::set<DomainPlan::Id> changed;
    for (const Holder& from : grant.holders) {
        const Resident& source = residents.at(from.domain);
        const MapIndex index = source.index_of(grant.map);
        const bool shapes = can_shape(from, (*source.file.object.maps)[index]);
        for (const auto& [label, data] :
             {std::pair{secret_label, &Policy::secret}, {untrusted_label, &Policy::untrusted}}) {
            const Policy::Data& stated = (*plan.domains[from.domain].policy).*data;
            const bool is_labelled =
                stated.maps.contains(grant.map) || (shapes && source.clearance.oversight.map_labels[index] & label);
            for (const Holder& to : grant.holders) {
                Policy::Data& theirs = residents.at(to.domain).policy.*data;
                // A part that the source may read freely is not followed there, so it could be anywhere in the map.
                const bool is_unfollowed = shapes && (theirs.parts & ~stated.parts) != 0;
                if (&to != &from && (is_labelled || is_unfollowed) && theirs.maps.insert(grant.map).second)
                    changed.insert(to.domain);
            }
        }
    }
    return changed;
}

std::optional<std::string> find_wider_release(const DomainPlan& plan, const DomainPlan::Grant& grant,
                                              const Residents& residents) {
    for (const Holder& from : grant.holders) {
        const Secrecy::Terms* allowed = secrets_from(plan, from, residents.at(from.domain), grant.map);
        if (!allowed) continue;
        for (const Holder& to : grant.holders) {
            if (&to == &from) continue;
            for (const auto& [name, terms] : residents.at(to.domain).clearance.oversight.secrecy.maps)
                if (!std::ranges::includes(allowed->recipients, terms.recipients) || terms.is_held > allowed->is_held)
                    return printable(fmt::format(
                               "the grant of {0} is refused: it carries secrets of {1}, and {2} lets {3} out more "
                               "widely than {1} does {0}; release or hold both on the same terms",
                               grant.map, plan.domains[from.domain].name, plan.domains[to.domain].name, name)) +
                           '\n';
        }
    }
    return std::nullopt;
}

}  // namespace weir
