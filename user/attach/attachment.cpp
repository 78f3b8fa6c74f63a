#include "user/attach/attachment.hpp"

#include <bpf/bpf.h>

#include <algorithm>

#include "user/attach/dispatcher.hpp"
#include "user/attach/kernel_objects.hpp"
#include "user/attach/survey.hpp"
#include "user/attach/terms.hpp"
#include "user/run/assertions.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

/// The others hold the new constants, programs, maps or readers.
bool holds_state(const MapSpec& map) {
    return !map.frozen && !map.is_template && !has_members(map) && map.type != BPF_MAP_TYPE_PERF_EVENT_ARRAY;
}

}  // namespace

Attachment::Attachment(const ProgramSet& programs, const AttachOptions& options) : pins_(options.pins) {
    attach::Registry registry(pins_);
    const attach::Terms terms = attach::agree_terms(registry, programs, options);
    if (terms.has_anchor) anchor_ = attach::Anchor::open(terms.replaced ? terms.replaced->lease : terms.lease);
    if (terms.has_anchor && !anchor_)
        throw Error(options.place.target, "weir's hold on the hook cannot be reached",
                    options.place.hook == &socket_hook ? "another command's socket needs CAP_SYS_PTRACE" : "try again");
    load(programs, options, terms.lease, terms.replaced);

    std::optional<attach::Lease> superseded;
    if (terms.replaced) {
        superseded = terms.replaced->lease;
        tenant_ = std::move(*terms.replaced);
        tenant_.lease = terms.lease;
        if (options.place.hook == &socket_hook) tenant_.lease.link = anchor_->descriptor().get();
    } else {
        tenant_ = attach::Tenant::create(
            terms.lease, options.traces ? attach::duplicate(maps_->descriptors().back()) : Descriptor());
    }
    tenant_.program = attach::duplicate(programs_.front().descriptor());
    tenant_.beacon = attach::load_beacon(tenant_);
    tenant_.description = description_.store();
    tenant_.lease.description = attach::map_info(tenant_.description.get()).id;

    // Entries that were given go into kept maps too, as they would into new ones. Variables keep their values.
    for (MapIndex index = 0; const MapSpec& map : programs.contents->specs()) {
        if (!map.is_global_data && std::ranges::count(kept_maps_, map.name) > 0) maps_->fill(index, *programs.contents);
        ++index;
    }
    take_hook(registry, options.place);
    if (superseded) registry.pins().remove(*superseded);
}

void Attachment::load(const ProgramSet& programs, const AttachOptions& options, const attach::Lease& lease,
                      const attach::Tenant* replaced) {
    const Types* types = programs.types.get();
    code_hash_ = hash_of_code(programs.programs);
    description_ = {.name = programs.own_name(),
                    .source = programs.source,
                    .target = options.place.hook == &cgroup_hook
                                  ? std::filesystem::absolute(options.place.target).string()
                                  : options.place.target,
                    .maps = programs.programs.front().program().maps,
                    .types = programs.types,
                    .oversight = programs.oversight,
                    .reach = attach::reach_of(programs.programs)};
    const Maps& specs = *description_.maps;
    for (MapIndex index = 0; index < specs.size(); ++index) {
        const bool can_be_kept = holds_state(specs[index]) && !programs.oversight.is_weirs(index);
        description_.definitions.push_back(can_be_kept ? attach::definition_of(specs[index], types) : 0);
    }
    const auto old = replaced ? attach::Description::read(replaced->description.get()) : attach::Description();
    const auto existing = [&](const MapSpec& spec) {
        Descriptor map = inherited_map(&spec - specs.data(), old);
        return map ? std::move(map) : options.existing_map(spec);
    };
    maps_.emplace(specs, *programs.contents, MapOptions{.types = types, .existing = existing});
    for (const int map : maps_->descriptors()) description_.map_ids.push_back(map >= 0 ? attach::map_info(map).id : 0);

    LoadOptions load_options = attach::load_options_for(lease, maps_->descriptors());
    load_options.licence = programs.licence;
    load_options.types = types;
    load_options.hardened = programs.oversight.is_hardened();
    for (size_t i = 0; i < programs.programs.size(); ++i) {
        if (!programs.functions.empty()) load_options.functions = programs.functions[i];
        const KernelProgram& loaded = programs_.emplace_back(programs.programs[i], load_options);
        description_.programs.push_back({loaded.name(), attach::program_info(loaded.descriptor()).id});
    }
    maps_->fill_program_arrays(*programs.contents, programs_);
}

Descriptor Attachment::inherited_map(MapIndex index, const attach::Description& old) {
    const uint64_t definition = description_.definitions[index];
    const MapIndex match = std::ranges::find(old.definitions, definition) - old.definitions.begin();
    if (definition == 0 || match == old.definitions.size()) return Descriptor();
    const std::string& name = (*description_.maps)[index].name;
    if (!description_.oversight.may_inherit(index, old.oversight, match)) {
        renewed_maps_.push_back(name);
        return Descriptor();
    }
    Descriptor map = attach::open_map(old.map_ids[match]);
    if (map) kept_maps_.push_back(name);
    return map;
}

/// Whatever is likely to fail comes before the first step that packets notice. The hook and the slot each change
/// atomically, and between the two the hook still reaches either the old program or the new one.
void Attachment::take_hook(const attach::Registry& registry, const HookPlace& place) {
    std::vector<const attach::Tenant*> tenants = registry.neighbours(tenant_);
    tenants.push_back(&tenant_);
    const Descriptor entry = attach::entry_program(tenants);
    const auto fill_slot = [&] {
        for (uint32_t i = lease().traces ? 2 : 1; i-- > 0;) {
            const int program = programs_[i].descriptor();
            attach::write_entry(tenant_.slot.get(), i, &program);
        }
    };
    // A new slot is filled first, or packets would be counted that its program had never seen.
    uint32_t old_program = 0;
    const bool is_replacing = attach::read_entry(tenant_.slot.get(), 0, &old_program);
    if (!is_replacing) fill_slot();
    const bool is_first = !anchor_;
    if (is_first) anchor_ = attach::Anchor::create(place, tenant_.lease, entry.get());
    try {
        if (is_detached()) registry.pins().add(tenant_, *anchor_, maps_->descriptors());
        if (!is_first) anchor_->point_to(entry.get());
        if (is_replacing) fill_slot();
        tenant_.save();
    } catch (...) {
        registry.pins().remove(lease());
        if (is_first) anchor_->remove();
        throw;
    }
}

Attachment::~Attachment() {
    try {
        if (!is_detached()) end();
    } catch (const std::exception&) {
        // Closing the descriptors stops the program all the same, as it does after SIGKILL.
        anchor_.reset();
    }
}

Attachment::State Attachment::state() const {
    const bool is_in_place = anchor_ && anchor_->is_in_place();  // Asked first, so that the lease can explain it.
    const attach::Lease now = attach::read_lease(tenant_.lease_map.get()).value_or(attach::Lease());
    if (now.description != lease().description) return State::replaced;
    if (lease().has_expired()) return State::expired;
    if (now.is_withdrawn || !anchor_) return State::removed;
    return is_in_place && now.network != 0 ? State::running : State::lost_its_hook;
}

void Attachment::end() {
    if (!anchor_) return;
    attach::Registry registry(pins_);
    if (state() != State::replaced) {
        registry.withdraw(std::array{id()});
        // Without sight of the others at the hook, all that can be done is to leave it as a killed command does.
        const uint32_t first = 0;
        if (!registry.can_see()) bpf_map_delete_elem(tenant_.slot.get(), &first);
    }
    anchor_.reset();
}

}  // namespace weir
