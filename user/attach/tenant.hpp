// An attachment, as the kernel holds it. weir keeps nothing in files, so nothing can be left there or go stale.
#pragma once

#include <array>
#include <chrono>
#include <cstring>

#include "user/attach/hook_place.hpp"
#include "user/capture/descriptor.hpp"
#include "user/run/tally.hpp"

namespace weir::attach {

/// The terms on which a program runs. It is the only value of a map, which every command finds: see survey.hpp.
struct Lease {
    static constexpr const char* map_name = "weir_lease";
    using Clock = std::chrono::steady_clock;  ///< The kernel's monotonic clock.

    /// What holds the hook: a link, a filter of the clsact qdisc, or a command's packet socket.
    enum class Holder : uint8_t { link, filter, socket };

    uint32_t when_absent = 0;  ///< The verdict while there is no program. The dispatcher reads it, so it is first.
    uint32_t priority = 0;
    uint64_t network = 0;      ///< The cookie of its network namespace, or 0 once it has ended.
    uint64_t deadline_ns = 0;  ///< By `Clock`, or 0.
    uint32_t interface = 0;
    uint32_t owner = 0;  ///< The process that it lasts as long as, or 0 if it is pinned.

    // The ids of the kernel's objects. For a socket, `link` is the owner's descriptor.
    uint32_t link = 0;
    uint32_t slot = 0;
    uint32_t counters = 0;
    uint32_t description = 0;

    uint8_t hook_bit = 0;
    Holder holder = Holder::link;
    HookPlace::Mode mode = HookPlace::Mode::best;
    uint8_t is_egress = 0;
    uint8_t counts = 0;
    uint8_t traces = 0;
    uint8_t takes_fragments = 0;
    uint8_t is_withdrawn = 0;  ///< It is ending because a command said so.
    std::array<char, 64> name{};

    const Hook& hook() const;
    /// Without its target.
    HookPlace place() const;
    std::string name_text() const { return {name.data(), strnlen(name.data(), name.size())}; }
    /// Negative once it has run out.
    std::optional<std::chrono::nanoseconds> time_left() const;
    bool has_expired() const { return deadline_ns != 0 && time_left()->count() <= 0; }
    /// Only XDP and tc need sharing; the kernel keeps programs at the other hooks apart itself.
    bool is_at_shared_hook() const { return hook_bit & (at_xdp | at_tc); }
    /// Whether one dispatcher runs both.
    bool shares_hook_with(const Lease& other) const;
};

/// The lease in that map, if it is one.
std::optional<Lease> read_lease(int map);

/// Packets by verdict, from -1 up. The last is for all others.
using VerdictCounts = std::array<uint64_t, 16>;

/// A lease, with its objects open. Whoever holds them keeps the attachment alive, so others do so only briefly.
struct Tenant {
    uint32_t id = 0;  ///< That of `lease_map`. It names the attachment to users, and outlasts a replacement.
    Lease lease;
    Descriptor lease_map = Descriptor();
    /// A program array that holds `program`. The kernel empties such an array when its last descriptor or pin goes,
    /// which is how a program leaves a shared hook when its command is killed.
    Descriptor slot = Descriptor();
    Descriptor counters = Descriptor();  ///< `VerdictCounts` for each CPU. A tracer's is told each verdict instead.
    Descriptor description = Descriptor();
    Descriptor program = Descriptor();
    Descriptor beacon = Descriptor();  ///< Only its own command has this open.

    /// Opens the rest from `lease`, and returns whether all of it is still there.
    bool open();
    /// Of a new lease, without a description, a program or a beacon. It makes the counters, unless it is given them.
    static Tenant create(const Lease& lease, Descriptor counters);

    void save() const;
    Tally verdicts() const;
};

}  // namespace weir::attach
