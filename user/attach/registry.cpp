#include "user/attach/registry.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "user/attach/dispatcher.hpp"
#include "user/attach/survey.hpp"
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

bool is_listed_before(const Tenant& left, const Tenant& right) {
    const auto place = [](const Lease& it) { return std::tuple(it.interface, it.is_egress, it.hook_bit); };
    return place(left.lease) != place(right.lease) ? place(left.lease) < place(right.lease) : runs_before(left, right);
}

}  // namespace

Descriptor open_network_namespace() {
    constexpr const char* path = "/proc/thread-self/ns/net";
    Descriptor network(open(path, O_RDONLY | O_CLOEXEC));
    if (!network) throw system_error(path);
    return network;
}

Registry::Registry(const std::filesystem::path& pins)
    : pins_(pins), turn_(wait_for_turn()), network_(network_cookie()) {
    std::optional<std::vector<Tenant>> found = survey(network_);
    can_see_ = found.has_value();
    if (!can_see_) return;
    std::vector<Tenant> ended;
    for (Tenant& tenant : *found) {
        const bool lives = tenant.open() && !tenant.lease.has_expired() && still_has_its_hook(tenant.lease);
        (lives ? tenants_ : ended).push_back(std::move(tenant));
    }
    std::ranges::sort(tenants_, is_listed_before);
    evict(ended);
    pins_.remove_stale(network_, [&](uint32_t description) {
        return std::ranges::any_of(tenants_, [&](const Tenant& it) { return it.lease.description == description; });
    });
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

void Registry::withdraw(std::span<const uint32_t> ids) {
    std::vector<Tenant> leaving;
    for (const uint32_t id : ids) {
        const auto tenant = std::ranges::find(tenants_, id, &Tenant::id);
        if (tenant == tenants_.end()) continue;
        tenant->lease.is_withdrawn = true;  // First, or its command would take the empty hook for an accident.
        tenant->save();
        leaving.push_back(std::move(*tenant));
        tenants_.erase(tenant);
    }
    evict(leaving);
}

/// A change of XDP's program waits for the packets that are running, so each hook is changed only once.
void Registry::evict(std::span<Tenant> ended) const {
    for (auto tenant = ended.begin(); tenant != ended.end(); ++tenant) {
        const auto is_beside = [&](const Tenant& other) { return other.lease.shares_hook_with(tenant->lease); };
        if (std::none_of(ended.begin(), tenant, is_beside)) update_hook(*tenant);
        pins_.remove(tenant->lease);
        tenant->lease.network = 0;
        tenant->save();
    }
}

void Registry::update_hook(const Tenant& ended) const {
    // A dead owner's number may be another process's by now.
    if (ended.lease.holder == Lease::Holder::socket && !ended.description) return;
    const std::optional<Anchor> anchor = Anchor::open(ended.lease);
    if (!anchor) return;
    const std::vector<const Tenant*> others = neighbours(ended);
    others.empty() ? anchor->remove() : anchor->point_to(entry_program(others).get());
}

}  // namespace weir::attach
