#pragma once

#include "user/capture/stop.hpp"
#include "user/hook/kernel_events.hpp"
#include "user/run/events.hpp"

namespace weir {

/// The events of an attachment. A ring buffer can have only one reader, so the command that holds the attachment
/// stands back for as long as a visitor reads.
class LiveEvents {
public:
    enum class Reader : uint8_t { owner, visitor };
    using Listener = std::function<void(Event event)>;

    /// `types` are as for `EventTypes`. It borrows the maps. Throws an `Error` if there is a visitor already.
    LiveEvents(uint32_t attachment, Reader reader, const KernelMaps& maps, std::span<const std::string> types,
               Listener listener, const KernelEvents::Choice& is_wanted = carries_events);

    /// Hands over what has come, after waiting for it up to `limit`.
    void take(const Stop& stop, std::chrono::milliseconds limit);
    uint64_t lost() const { return events_.lost(); }

private:
    bool has_visitor() const;

    uint32_t attachment_;
    Descriptor network_;  ///< A visitor locks the byte at the attachment's id.
    EventTypes types_;
    KernelEvents events_;
};

}  // namespace weir
