#pragma once

#include "user/attach/tenant.hpp"

namespace weir::attach {

/// What this kernel offers for holding that hook.
Lease::Holder holder_for(const Lease& lease);

/// weir's one hold on a hook, which all its tenants there have open. A link goes with the last of them.
class Anchor {
public:
    /// Puts `program` at the hook, and notes in `lease` how. Throws an `Error` if another tool is in the way.
    static Anchor create(const HookPlace& place, Lease& lease, int program);
    /// The one that `lease` names, unless it is gone.
    static std::optional<Anchor> open(const Lease& lease);

    /// Whether it still holds the hook: its interface or cgroup may have gone, or another tool may have removed it.
    bool is_in_place() const;
    /// Every packet meets either the old program or the new one.
    void point_to(int program) const;
    /// At once, whoever else has it open.
    void remove() const;

    /// The link or the socket. A filter has neither.
    const Descriptor& descriptor() const { return descriptor_; }

private:
    Anchor(const Lease& lease, Descriptor descriptor) : lease_(lease), descriptor_(std::move(descriptor)) {}

    Lease lease_;
    Descriptor descriptor_;
};

}  // namespace weir::attach
