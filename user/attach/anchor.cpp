#include "user/attach/anchor.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <linux/if_packet.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "user/attach/kernel_objects.hpp"
#include "user/hook/kernel_error.hpp"
#include "user/hook/kernel_program.hpp"
#include "user/hook/libbpf.hpp"

namespace weir::attach {
namespace {

using Holder = Lease::Holder;
using Mode = HookPlace::Mode;

/// Linux 6.6 brought these, so the headers that weir is built with may lack them.
bpf_attach_type tcx_type(const Lease& lease) { return static_cast<bpf_attach_type>(lease.is_egress ? 47 : 46); }

/// weir's filter on one side of a clsact qdisc. Its handle tells it from those of other tools, which it follows.
class ClsactFilter {
public:
    ClsactFilter(uint32_t interface, bool is_egress)
        : hook_{sizeof hook_, static_cast<int>(interface), is_egress ? BPF_TC_EGRESS : BPF_TC_INGRESS} {
        libbpf_set_print(nullptr);
    }

    int add_qdisc() { return bpf_tc_hook_create(&hook_); }
    int set(int program) const {
        bpf_tc_opts options = identity();
        options.prog_fd = program;
        options.flags = BPF_TC_F_REPLACE;
        return bpf_tc_attach(&hook_, &options);
    }
    /// 0 if it is not there.
    uint32_t program_id() const {
        bpf_tc_opts options = identity();
        return bpf_tc_query(&hook_, &options) == 0 ? options.prog_id : 0;
    }
    int remove() const {
        const bpf_tc_opts options = identity();
        return bpf_tc_detach(&hook_, &options);
    }

private:
    static bpf_tc_opts identity() {
        auto options = no_options<bpf_tc_opts>();
        options.handle = 0x77656972;  // "weir"
        options.priority = 65000;
        return options;
    }

    bpf_tc_hook hook_;
};

Error attach_failure(const HookPlace& place, int code, std::string_view remedy = {}) {
    const std::string action = fmt::format("{}: attaching at {}", place.target, place.hook_name());
    return code == EPERM ? Error(action, "that needs CAP_NET_ADMIN") : system_error(action, code, remedy);
}

bpf_xdp_query_opts xdp_state(uint32_t interface) {
    auto state = no_options<bpf_xdp_query_opts>();
    bpf_xdp_query(static_cast<int>(interface), 0, &state);
    return state;
}

Descriptor link_xdp(const HookPlace& place, Lease& lease, int program) {
    auto options = no_options<bpf_link_create_opts>();
    options.flags = place.mode == Mode::native    ? XDP_FLAGS_DRV_MODE
                    : place.mode == Mode::generic ? XDP_FLAGS_SKB_MODE
                                                  : 0;
    Descriptor link(bpf_link_create(program, static_cast<int>(lease.interface), BPF_XDP, &options));
    const bpf_xdp_query_opts state = xdp_state(lease.interface);
    lease.mode = state.drv_prog_id != 0 ? Mode::native : Mode::generic;
    if (link) return link;
    if (const uint32_t other = std::max(state.drv_prog_id, state.skb_prog_id))
        throw Error(place.target, fmt::format("its XDP hook is busy with program {}, which weir leaves alone", other),
                    "have the tool that attached it remove it, or use the hook tc. If that tool is weir, sharing needs "
                    "CAP_SYS_ADMIN");
    throw attach_failure(place, -link.get(),
                         place.mode == Mode::generic
                             ? ""
                             : "its driver may lack XDP, or need a smaller MTU; the hook xdp-generic works everywhere");
}

Descriptor link_tc(const HookPlace& place, const Lease& lease, int program) {
    Descriptor link(bpf_link_create(program, static_cast<int>(lease.interface), tcx_type(lease), nullptr));
    if (!link) throw attach_failure(place, -link.get());
    return link;
}

Descriptor link_cgroup(const HookPlace& place, const Lease& lease, int program) {
    constexpr const char* remedy = "name a folder of the cgroup2 file system; findmnt -t cgroup2 shows where that is";
    const Descriptor folder(::open(place.target.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct statfs system{};
    if (!folder || fstatfs(folder.get(), &system) != 0) throw system_error(place.target, errno, remedy);
    if (system.f_type != CGROUP2_SUPER_MAGIC) throw Error(place.target, "it is not a cgroup", remedy);
    const auto type = lease.is_egress ? BPF_CGROUP_INET_EGRESS : BPF_CGROUP_INET_INGRESS;
    Descriptor link(bpf_link_create(program, folder.get(), type, nullptr));
    if (link.get() == -EPERM)  // The program is loaded, so privilege is not what is lacking.
        throw Error(place.target, "its hook is busy with a program that allows no others, here or in a parent",
                    "have the tool that attached it use BPF_F_ALLOW_MULTI, or remove it");
    if (!link) throw attach_failure(place, -link.get());
    return link;
}

void add_filter(const HookPlace& place, const Lease& lease, int program) {
    ClsactFilter filter(lease.interface, lease.is_egress);
    int result = filter.add_qdisc();
    // An `ingress` qdisc takes filters for egress too, and runs them on ingress. Both sides then show the same.
    const ClsactFilter other_side(lease.interface, !lease.is_egress);
    const auto refuse_qdisc = [&] {
        throw Error(place.target, "its qdisc is `ingress`, which has no egress hook", "replace that with clsact");
    };
    if (const uint32_t id = filter.program_id(); id != 0 && id == other_side.program_id()) refuse_qdisc();
    if (result == 0 || result == -EEXIST) result = filter.set(program);
    if (result < 0)
        throw attach_failure(place, -result, "a kernel without tcx needs the modules sch_ingress and cls_bpf");
    if (lease.is_egress && filter.program_id() == other_side.program_id()) {
        filter.remove();
        refuse_qdisc();
    }
}

Descriptor open_packet_socket(const HookPlace& place, const Lease& lease, int program) {
    Descriptor packets(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
    if (!packets && errno == EPERM) throw Error(place.target, "a packet socket needs CAP_NET_RAW");
    if (!packets) throw attach_failure(place, errno);
    set_socket_filter(packets.get(), program);
    const int once = network_device(place.target).is_loopback;  // There, all that leaves arrives as well.
    const sockaddr_ll address{AF_PACKET, htons(ETH_P_ALL), static_cast<int>(lease.interface)};
    if (setsockopt(packets.get(), SOL_PACKET, PACKET_IGNORE_OUTGOING, &once, sizeof once) != 0 ||
        bind(packets.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw attach_failure(place, errno);
    return packets;
}

/// Empty unless the owner's descriptor is a packet socket on that interface: from another PID namespace, the owner's
/// number means some other process.
Descriptor borrow_socket(const Lease& lease) {
    const Descriptor owner(static_cast<int>(syscall(SYS_pidfd_open, lease.owner, 0)));
    Descriptor packets(static_cast<int>(syscall(SYS_pidfd_getfd, owner.get(), lease.link, 0)));
    sockaddr_ll address{};
    socklen_t size = sizeof address;
    const bool is_it = getsockname(packets.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
                       address.sll_family == AF_PACKET && address.sll_ifindex == static_cast<int>(lease.interface);
    return is_it ? std::move(packets) : Descriptor();
}

}  // namespace

Holder holder_for(const Lease& lease) {
    if (lease.hook_bit == at_socket) return Holder::socket;
    if (lease.hook_bit != at_tc) return Holder::link;
    uint32_t count = 0;
    const bool lacks_tcx =
        bpf_prog_query(static_cast<int>(lease.interface), tcx_type(lease), 0, nullptr, nullptr, &count) == -EINVAL;
    return lacks_tcx ? Holder::filter : Holder::link;
}

Anchor Anchor::create(const HookPlace& place, Lease& lease, int program) {
    Descriptor held;
    switch (lease.holder) {
    case Holder::filter: add_filter(place, lease, program); break;
    case Holder::socket:
        held = open_packet_socket(place, lease, program);
        lease.link = held.get();
        break;
    case Holder::link:
        held = place.hook == &xdp_hook  ? link_xdp(place, lease, program)
               : place.hook == &tc_hook ? link_tc(place, lease, program)
                                        : link_cgroup(place, lease, program);
        lease.link = link_info(held.get()).id;
    }
    return {lease, std::move(held)};
}

std::optional<Anchor> Anchor::open(const Lease& lease) {
    Anchor anchor(lease, lease.holder == Holder::link     ? open_link(lease.link)
                         : lease.holder == Holder::socket ? borrow_socket(lease)
                                                          : Descriptor());
    if ((lease.holder != Holder::filter && !anchor.descriptor_) || !anchor.is_in_place()) return std::nullopt;
    return anchor;
}

bool Anchor::is_in_place() const {
    switch (lease_.holder) {
    case Holder::link: return is_attached(descriptor_.get());
    case Holder::filter: return ClsactFilter(lease_.interface, lease_.is_egress).program_id() != 0;
    case Holder::socket: return !device_name(lease_.interface).empty();
    }
    return false;
}

void Anchor::point_to(int program) const {
    if (lease_.holder == Holder::socket) return set_socket_filter(descriptor_.get(), program);
    const int result = lease_.holder == Holder::link ? bpf_link_update(descriptor_.get(), program, nullptr)
                                                     : ClsactFilter(lease_.interface, lease_.is_egress).set(program);
    if (result < 0) throw system_error("kernel: changing the program at a hook", -result);
}

void Anchor::remove() const {
    const int unused = 0;
    if (lease_.holder == Holder::socket) {
        setsockopt(descriptor_.get(), SOL_SOCKET, SO_DETACH_BPF, &unused, sizeof unused);
        return;
    }
    const int result = lease_.holder == Holder::link ? bpf_link_detach(descriptor_.get())
                                                     : ClsactFilter(lease_.interface, lease_.is_egress).remove();
    if (result == -EPERM) throw Error("kernel", "detaching a program needs CAP_NET_ADMIN");
    if (result < 0 && is_in_place()) throw system_error("kernel: detaching a program", -result);
}

}  // namespace weir::attach
