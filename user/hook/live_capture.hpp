#pragma once

#include "user/filter/expression.hpp"
#include "user/filter/live.hpp"
#include "user/hook/kernel_maps.hpp"

namespace weir {

/// An interface with a filter in place: in the kernel where that can be done, and otherwise in userland.
class LiveCapture {
public:
    /// Nothing is captured until the interface is started.
    LiveCapture(const InterfaceOptions& options, const Expression& expression);
    LiveCapture(const LiveCapture&) = delete;
    LiveCapture& operator=(const LiveCapture&) = delete;

    Interface& interface() { return *interface_; }
    /// Of the packets that are delivered, which the interface's handle may not know.
    uint32_t snap_length() const { return snap_length_; }
    /// Why the filter is not in the kernel, or empty if it is.
    const std::string& why_in_userland() const { return why_in_userland_; }
    /// As `FileFilter::too_deep`.
    uint64_t too_deep() const;

private:
    /// Calls `attach` with the packet socket. Returns why that could not be done, or an empty string.
    std::string try_in_kernel(const std::function<void(int socket)>& attach) const;
    void attach_own(const Expression& expression, Direction direction, int socket);
    void attach_literal(const classic::Filter& filter, Direction direction, int socket) const;
    void filter_in_userland(InterfaceOptions options);
    Link link() const { return link_of(interface_->handle()); }

    std::optional<Interface> interface_;
    uint32_t snap_length_;
    std::string why_in_userland_;

    std::shared_ptr<const Maps> specs_;  ///< Which `kernel_maps_` borrows.
    std::unique_ptr<KernelMaps> kernel_maps_;
    // In userland there is one of these.
    std::unique_ptr<FileFilter> own_;
    std::optional<UserlandTwin> twin_;
};

}  // namespace weir
