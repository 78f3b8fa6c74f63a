#pragma once

#include <optional>
#include <string>

#include "vm/program/hook.hpp"

namespace weir {

/// Where in the kernel a program is to run.
struct HookPlace {
    enum class Mode : uint8_t { best, native, generic };

    const Hook* hook = nullptr;
    std::optional<bool> is_egress;  ///< For tc and cgroups. Ingress, unless it is set.
    Mode mode = Mode::best;         ///< For XDP. The best is native, if the driver has that.
    std::string target;             ///< An interface's name, or a cgroup's folder.

    /// Such as "xdp-native" or "tc-egress".
    std::string hook_name() const;
};

/// The reverse of `hook_name`. Throws an `Error` that lists the names.
HookPlace hook_place_named(std::string_view name);

struct NetworkDevice {
    uint32_t index;
    uint32_t mtu;
    bool is_loopback;
    bool has_ethernet_headers;
    bool strips_tags;  ///< It takes a VLAN tag out of a frame before XDP sees that.
};

/// Throws an `Error` that lists the interfaces, if none has that name.
NetworkDevice network_device(const std::string& name);
/// Empty if this network namespace has no such interface.
std::string device_name(uint32_t index);

}  // namespace weir
