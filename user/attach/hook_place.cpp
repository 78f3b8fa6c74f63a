#include "user/attach/hook_place.hpp"

#include <fmt/format.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "user/capture/descriptor.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

std::vector<HookPlace> all_hook_places() {
    using enum HookPlace::Mode;
    return {{&xdp_hook},           {&xdp_hook, {}, native}, {&xdp_hook, {}, generic}, {&tc_hook},
            {&tc_hook, false},     {&tc_hook, true},        {&socket_hook},           {&cgroup_hook},
            {&cgroup_hook, false}, {&cgroup_hook, true}};
}

[[noreturn]] void no_such_device(const std::string& name) {
    constexpr size_t most_names = 20;
    const std::unique_ptr<struct if_nameindex, decltype(&if_freenameindex)> list(if_nameindex(), if_freenameindex);
    std::vector<std::string> names;
    for (const auto* entry = list.get(); entry && entry->if_index != 0; ++entry) names.emplace_back(entry->if_name);
    if (names.size() > most_names) names = {"many; ip link lists them"};
    throw Error(name, "there is no such interface",
                fmt::format("this network namespace has {}", fmt::join(names, ", ")));
}

}  // namespace

std::string HookPlace::hook_name() const {
    const std::string name(hook->name);
    if (mode != Mode::best) return name + (mode == Mode::native ? "-native" : "-generic");
    return name + (!is_egress ? "" : *is_egress ? "-egress" : "-ingress");
}

HookPlace hook_place_named(std::string_view name) {
    std::vector<std::string> names;
    for (const HookPlace& place : all_hook_places())
        if (names.emplace_back(place.hook_name()) == name) return place;
    throw Error(fmt::format("hook {}", name), "there is no such hook",
                fmt::format("choose {}", fmt::join(names, ", ")));
}

NetworkDevice network_device(const std::string& name) {
    const uint32_t index = name.size() < IFNAMSIZ ? if_nametoindex(name.c_str()) : 0;
    if (index == 0 || name.find(':') != name.npos) no_such_device(name);
    const Descriptor control(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::ranges::copy(name, request.ifr_name);
    const auto ask = [&](unsigned long question) {
        if (ioctl(control.get(), question, &request) != 0) throw system_error(name);
        return request;
    };
    ethtool_value offloads{ETHTOOL_GFLAGS, 0};
    request.ifr_data = reinterpret_cast<char*>(&offloads);
    ask(SIOCETHTOOL);
    const unsigned type = ask(SIOCGIFHWADDR).ifr_hwaddr.sa_family;
    return {.index = index,
            .mtu = static_cast<uint32_t>(ask(SIOCGIFMTU).ifr_mtu),
            .is_loopback = type == ARPHRD_LOOPBACK,
            .has_ethernet_headers = type == ARPHRD_LOOPBACK || type == ARPHRD_ETHER,
            .strips_tags = (offloads.data & ETH_FLAG_RXVLAN) != 0};
}

std::string device_name(uint32_t index) {
    char name[IF_NAMESIZE];
    return if_indextoname(index, name) ? name : "";
}

}  // namespace weir
