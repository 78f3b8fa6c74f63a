#include "user/attach/terms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "user/attach/dispatcher.hpp"
#include "vm/base/error.hpp"

namespace weir::attach {
namespace {

using Tenants = std::vector<Tenant*>;

/// Above this, drivers spread a packet over several buffers, and take only programs that say they expect it.
constexpr uint32_t max_single_buffer_mtu = 3498;

Lease lease_at(const HookPlace& place, bool takes_fragments) {
    Lease lease{.priority = AttachOptions::usual_priority,
                .owner = static_cast<uint32_t>(getpid()),
                .hook_bit = place.hook->bit,
                .mode = place.mode,
                .is_egress = place.is_egress.value_or(false)};
    if (place.hook != &cgroup_hook) {
        const NetworkDevice device = network_device(place.target);
        lease.interface = device.index;
        // All at a hook must agree on this, so it is claimed only where it is needed.
        lease.takes_fragments = place.hook == &xdp_hook && takes_fragments && device.mtu > max_single_buffer_mtu &&
                                place.mode != HookPlace::Mode::generic && !device.is_loopback;
    }
    lease.holder = holder_for(lease);
    return lease;
}

Tenants tenants_at(Registry& registry, const Lease& lease, const std::string& target) {
    Tenants there;
    for (Tenant& tenant : registry.tenants()) {
        const Lease& its = tenant.lease;
        if (its.hook_bit != lease.hook_bit || its.is_egress != lease.is_egress || its.interface != lease.interface)
            continue;
        std::error_code gone;
        if (its.hook_bit != at_cgroup ||
            std::filesystem::equivalent(Description::read(tenant.description.get()).target, target, gone))
            there.push_back(&tenant);
    }
    return there;
}

Tenant& choose_replaced(const Tenants& there, const std::string& name, const HookPlace& place) {
    Tenants named;
    std::vector<std::string> choices;
    for (Tenant* tenant : there) {
        if (tenant->lease.traces) continue;
        if (tenant->lease.name_text() == name || std::to_string(tenant->id) == name) named.push_back(tenant);
        choices.push_back(fmt::format("{} ({})", tenant->lease.name_text(), tenant->id));
    }
    if (named.size() == 1) return *named.front();
    throw Error(
        place.target,
        fmt::format("{} attached at {} as {}", named.empty() ? "nothing is" : "several are", place.hook_name(), name),
        choices.empty() ? "leave out --replace" : fmt::format("choose with --name: {}", fmt::join(choices, ", ")));
}

void join(Lease& lease, const Lease& holder, const ProgramSet& programs, const HookPlace& place) {
    if (place.mode != HookPlace::Mode::best && place.mode != holder.mode)
        throw Error(place.target, "weir's programs there run at " + holder.place().hook_name(),
                    "use the hook xdp to join them");
    if (holder.takes_fragments && !programs.takes_fragments)
        throw Error(place.target, "its MTU is so large that packets come in fragments",
                    R"(put the program in SEC("xdp.frags") if it copes with that, or use the hook tc)");
    lease.holder = holder.holder;
    lease.link = holder.link;
    lease.mode = holder.mode;
    lease.takes_fragments = holder.takes_fragments;
}

void check_device(const Oversight& oversight, const HookPlace& place) {
    if (oversight.guards_packets() && place.hook->starts_at_link_header &&
        !network_device(place.target).has_ethernet_headers)
        throw Error(place.target,
                    "its packets have no Ethernet header, by which guards find what the policy keeps secret",
                    "attach to an Ethernet interface or a cgroup");
}

/// What a policy promises of one program must not be undone by another stranger's, or through a neighbour.
void check_order(const Description& earlier, const Description& later, const HookPlace& place) {
    const auto refuse = [&](std::string_view deed) {
        throw Error(place.target, fmt::format("{} would run before {}, and {}", earlier.name, later.name, deed),
                    fmt::format("give {} the higher priority", earlier.name));
    };
    if (!earlier.oversight.policy) return;
    if (earlier.reach.tail_calls) refuse("could use up a packet's tail calls, so that it was never reached");
    if (earlier.reach.changes_packet && later.oversight.guards_packets())
        refuse("could rewrite the headers by which its guards find secrets");
}

void check_neighbours(const Terms& terms, const Tenants& there, const ProgramSet& programs, const HookPlace& place) {
    const Description own{
        .name = programs.own_name(), .oversight = programs.oversight, .reach = reach_of(programs.programs)};
    const Tenant newcomer{terms.replaced ? terms.replaced->id : UINT32_MAX, terms.lease};
    for (const Tenant* other : there) {
        if (other == terms.replaced || other->lease.traces || terms.lease.traces) continue;
        const Description its = Description::read(other->description.get());
        runs_before(*other, newcomer) ? check_order(its, own, place) : check_order(own, its, place);
    }
}

void apply_options(Lease& lease, const AttachOptions& options, bool was_detached) {
    if (options.priority && !lease.is_at_shared_hook())
        throw Error("--priority", "only XDP and tc have an order to choose", "leave it out");
    if (options.detach && lease.holder == Lease::Holder::socket)
        throw Error("--detach", "a packet socket ends with its command", "keep the command running, or use tc");
    lease.owner = options.detach || was_detached ? 0 : getpid();
    lease.priority = options.priority.value_or(lease.priority);
    lease.traces = options.traces;
    lease.counts = !options.traces && options.counts.value_or(lease.counts || lease.owner != 0);
    lease.when_absent = options.traces ? 0 : lease.hook().neutral_verdict;
    if (options.lifetime) lease.deadline_ns = (Lease::Clock::now().time_since_epoch() + *options.lifetime).count();
}

}  // namespace

Terms agree_terms(Registry& registry, const ProgramSet& programs, const AttachOptions& options) {
    const HookPlace& place = options.place;
    const Program& program = programs.programs.front().program();
    if (program.hook != place.hook)
        throw Error(program.name, fmt::format("it is a program for {}, not {}", program.hook->name, place.hook->name));
    check_device(programs.oversight, place);
    Terms terms{lease_at(place, programs.takes_fragments)};
    Lease& lease = terms.lease;
    lease.network = registry.network();
    const size_t longest_name = lease.name.size();
    if (options.name.size() > longest_name) throw Error("--name", fmt::format("it is over {} bytes", longest_name));
    const std::string name = options.name.empty() ? programs.own_name().substr(0, longest_name) : options.name;
    name.copy(lease.name.data(), longest_name);

    if (lease.holder == Lease::Holder::filter) registry.require_sight("on a kernel without tcx, attaching at tc");
    const Tenants there = tenants_at(registry, lease, place.target);
    if (options.replace) {
        registry.require_sight("replacing an attachment");
        terms.replaced = &choose_replaced(there, name, place);
        lease = terms.replaced->lease;
        if (!programs.oversight.policy && Description::read(terms.replaced->description.get()).oversight.policy)
            throw Error(name, "it runs under a policy",
                        "give the new program one with --policy, or detach the old first");
    }
    terms.has_anchor = terms.replaced || (!there.empty() && lease.is_at_shared_hook());
    if (terms.has_anchor) join(lease, (terms.replaced ? terms.replaced : there.front())->lease, programs, place);
    if (terms.has_anchor && !terms.replaced && there.size() >= max_tenants)
        throw Error(place.target,
                    fmt::format("its {} hook is full, with {} of weir's programs", place.hook_name(), max_tenants),
                    "weir list shows them, and weir detach removes one");
    apply_options(lease, options, terms.replaced && terms.replaced->lease.owner == 0);
    if (lease.is_at_shared_hook()) check_neighbours(terms, there, programs, place);
    if (lease.owner == 0) registry.pins().check();
    return terms;
}

}  // namespace weir::attach
