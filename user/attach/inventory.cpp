#include "user/attach/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "user/attach/dispatcher.hpp"
#include "user/attach/kernel_objects.hpp"
#include "user/attach/registry.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

std::vector<Listed> listed_in(attach::Registry& registry, const Selection& selection) {
    registry.require_sight("seeing attachments");
    std::vector<Listed> all;
    for (const attach::Tenant& tenant : registry.tenants()) {
        const auto earlier = std::ranges::count_if(
            registry.neighbours(tenant), [&](const attach::Tenant* other) { return runs_before(*other, tenant); });
        Listed one{tenant.id, tenant.lease, attach::Description::read(tenant.description.get()), tenant.lease.place(),
                   static_cast<size_t>(earlier) + 1};
        one.place.target = tenant.lease.interface != 0 ? device_name(tenant.lease.interface) : one.description.target;
        if (tenant.lease.counts) one.verdicts = tenant.verdicts();
        if (selection.includes(one)) all.push_back(std::move(one));
    }
    return all;
}

}  // namespace

std::string Listed::label() const {
    return printable(fmt::format("{} ({}) at {} on {}", lease.name_text(), id, place.hook_name(), place.target));
}

bool Listed::is_current() const {
    const Descriptor map = attach::open_map(id);
    const auto now = map ? attach::read_lease(map.get()) : std::nullopt;
    return now && now->network != 0 && now->description == lease.description && !now->has_expired() &&
           attach::open_map(lease.description);
}

bool Selection::includes(const Listed& attachment) const {
    std::error_code gone;
    const HookPlace& place = attachment.place;
    return (name.empty() || name == attachment.lease.name_text() || name == std::to_string(attachment.id)) &&
           (target.empty() || target == place.target ||
            (place.hook == &cgroup_hook && std::filesystem::equivalent(target, place.target, gone)));
}

std::vector<Listed> list_attachments(const std::filesystem::path& pins, const Selection& selection) {
    attach::Registry registry(pins);
    return listed_in(registry, selection);
}

const Listed& only_attachment(std::span<const Listed> attachments, const Selection& selection) {
    std::vector<const Listed*> selected;
    for (const Listed& one : attachments)
        if (selection.includes(one)) selected.push_back(&one);
    if (selected.size() == 1) return *selected.front();
    const std::string place = !selection.name.empty()     ? selection.name
                              : !selection.target.empty() ? selection.target
                                                          : "this network namespace";
    if (selected.empty()) throw Error(place, "there is no such attachment", "weir list shows what is attached");
    std::vector<std::string> labels;
    for (const Listed* one : selected) labels.push_back(one->label());
    throw Error(place, fmt::format("that could mean {}", fmt::join(labels, ", or ")), "give the id of one");
}

std::vector<Listed> detach(const std::filesystem::path& pins, const Selection& selection, bool all) {
    attach::Registry registry(pins);
    std::vector<Listed> leaving = listed_in(registry, selection);
    if (!all) leaving = {only_attachment(leaving, selection)};
    std::vector<uint32_t> ids;
    for (const Listed& one : leaving) ids.push_back(one.id);
    registry.withdraw(ids);
    return leaving;
}

}  // namespace weir
