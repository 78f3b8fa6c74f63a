#pragma once

#include "user/attach/pins.hpp"

namespace weir::attach {

constexpr const char* usual_pins = "/sys/fs/bpf";

/// The attachments of this thread's network namespace. While it lives no other command can change them, and none of
/// them can end, so it should not live long.
class Registry {
public:
    /// Waits for its turn, and then clears away what killed commands, lost interfaces and deadlines have left.
    explicit Registry(const std::filesystem::path& pins);

    /// Without CAP_SYS_ADMIN the kernel shows nothing, and there seem to be no tenants.
    bool can_see() const { return can_see_; }
    /// `action` is such as "listing attachments".
    void require_sight(std::string_view action) const;

    uint64_t network() const { return network_; }
    const Pins& pins() const { return pins_; }
    /// By place, and then in the order in which they run.
    std::vector<Tenant>& tenants() { return tenants_; }
    /// Those that `tenant` shares its hook with.
    std::vector<const Tenant*> neighbours(const Tenant& tenant) const;

    /// Takes them off their hooks, without disturbing the others there, and forgets them.
    void withdraw(std::span<const uint32_t> ids);

private:
    /// They are not among `tenants_`.
    void evict(std::span<Tenant> ended) const;
    void update_hook(const Tenant& ended) const;

    Pins pins_;
    Descriptor turn_;
    uint64_t network_;
    bool can_see_ = false;
    std::vector<Tenant> tenants_;
};

/// The file that stands for this thread's network namespace. Locks on it go with their process.
Descriptor open_network_namespace();

}  // namespace weir::attach
