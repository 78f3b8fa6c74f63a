#pragma once

#include <string_view>

#include "user/filter/live.hpp"

namespace weir {

/// An interface with a filter in place: in the kernel where that can be done, and otherwise in userland.
class LiveCapture {
public:
    /// `engine` is for userland. Nothing is captured until the interface is started.
    LiveCapture(const InterfaceOptions& options, std::string_view expression, bool optimise, EngineKind engine);
    LiveCapture(const LiveCapture&) = delete;
    LiveCapture& operator=(const LiveCapture&) = delete;

    Interface& interface() { return *interface_; }
    /// Of the packets that are delivered, which the interface's handle may not know.
    uint32_t snap_length() const { return snap_length_; }
    /// Why the filter is not in the kernel, or empty if it is.
    const std::string& why_in_userland() const { return why_in_userland_; }

private:
    /// Returns why it could not be done, or an empty string.
    std::string try_in_kernel(const classic::Filter& filter, Direction direction);
    void filter_in_userland(const classic::Filter& filter, InterfaceOptions options, EngineKind engine);

    std::optional<Interface> interface_;
    uint32_t snap_length_;
    std::string why_in_userland_;
    std::optional<UserlandTwin> twin_;
};

}  // namespace weir
