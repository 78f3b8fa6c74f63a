#include "user/attach/registry.hpp"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "user/attach/dispatcher.hpp"
#include "user/attach/kernel_objects.hpp"
#include "vm/base/error.hpp"

namespace weir::attach {
namespace {

Descriptor wait_for_turn() {
    using namespace std::chrono_literals;
    Descriptor network = open_network_namespace();
    const auto limit = Lease::Clock::now() + 30s;
    while (flock(network.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) throw system_error("locking the network namespace");
        if (Lease::Clock::now() > limit)
            throw Error("the network namespace", "another process has held its lock for 30 seconds",
                        "lslocks shows which");
        std::this_thread::sleep_for(1ms);
    }
    return network;
}

/// Unlike the number of its inode, this is never used again.
uint64_t network_cookie() {
    const Descriptor any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    uint64_t cookie = 0;
    socklen_t size = sizeof cookie;
    if (getsockopt(any.get(), SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size) == 0) return cookie;
    if (errno == ENOPROTOOPT) throw Error("kernel", "it is too old to attach to", "use Linux 5.14 or later");
    throw system_error("identifying the network namespace");
}

bool still_has_its_hook(const Lease& lease) {
    // Reaching a socket needs the right to trace its owner, and a socket ends with its owner in any case.
    return lease.holder == Lease::Holder::socket ? !device_name(lease.interface).empty()
                                                 : Anchor::open(lease).has_value();
}

}  // namespace

Descriptor open_network_namespace() {
    constexpr const char* path = "/proc/thread-self/ns/net";
    Descriptor network(open(path, O_RDONLY | O_CLOEXEC));
    if (!network) throw system_error(path);
    return network;
}

std::optional<Lease> read_lease(int map) {
    const bpf_map_info info = map_info(map);
    Lease lease;
    if (info.name != std::string_view(Lease::map_name) || info.type != BPF_MAP_TYPE_ARRAY ||
        info.value_size != sizeof lease || !read_entry(map, 0, &lease))
        return std::nullopt;
    return lease;
}

Registry::Registry(const std::filesystem::path& pins)
    : pins_(pins), turn_(wait_for_turn()), network_(network_cookie()) {
    for (Tenant& ended : survey()) evict(ended);
    if (!can_see_) return;
    pins_.remove_stale(network_, [&](uint32_t description) {
        return std::ranges::any_of(tenants_, [&](const Tenant& it) { return it.lease.description == description; });
    });
    tenants_.sort([](const Tenant& left, const Tenant& right) {
        const auto place = [](const Lease& it) { return std::tuple(it.interface, it.is_egress, it.hook_bit); };
        return place(left.lease) != place(right.lease) ? place(left.lease) < place(right.lease)
                                                       : runs_before(left, right);
    });
}

std::vector<Tenant> Registry::survey() {
    std::vector<Tenant> ended;
    int result = 0;
    for (uint32_t id = 0; (result = bpf_map_get_next_id(id, &id)) == 0;) {
        Descriptor map = open_map(id);
        const std::optional<Lease> lease = map ? read_lease(map.get()) : std::nullopt;
        if (!lease || lease->network != network_) continue;
        Tenant tenant{id, *lease, std::move(map)};
        if (tenant.open() && !lease->has_expired() && still_has_its_hook(*lease))
            tenants_.push_back(std::move(tenant));
        else
            ended.push_back(std::move(tenant));
    }
    can_see_ = result != -EPERM;
    if (can_see_ && result != -ENOENT) throw system_error("kernel: listing maps", -result);
    return ended;
}

void Registry::require_sight(std::string_view action) const {
    if (!can_see_) throw Error("kernel", fmt::format("{} needs CAP_SYS_ADMIN", action));
}

std::vector<const Tenant*> Registry::neighbours(const Tenant& tenant) const {
    std::vector<const Tenant*> others;
    for (const Tenant& other : tenants_)
        if (other.id != tenant.id && other.lease.shares_hook_with(tenant.lease)) others.push_back(&other);
    return others;
}

void Registry::withdraw(uint32_t id) {
    const auto tenant = std::ranges::find(tenants_, id, &Tenant::id);
    if (tenant == tenants_.end()) return;
    tenant->lease.is_withdrawn = true;  // First, or its command would take the empty hook for an accident.
    tenant->save();
    evict(*tenant);
    tenants_.erase(tenant);
}

void Registry::evict(Tenant& tenant) const {
    // A dead owner's number may be another process's by now.
    const bool is_reachable = tenant.lease.holder != Lease::Holder::socket || tenant.description;
    if (const std::optional<Anchor> anchor = is_reachable ? Anchor::open(tenant.lease) : std::nullopt) {
        const std::vector<const Tenant*> others = neighbours(tenant);
        others.empty() ? anchor->remove() : anchor->point_to(entry_program(others).get());
    }
    pins_.remove(tenant.lease);
    tenant.lease.network = 0;
    tenant.save();
}

}  // namespace weir::attach
