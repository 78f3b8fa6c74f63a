#include "user/hook/test_run.hpp"

#include <bpf/bpf.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "user/hook/helper_calls.hpp"
#include "user/hook/kernel_error.hpp"
#include "user/hook/libbpf.hpp"

namespace weir {
namespace {

constexpr size_t type_offset = 2 * ETH_ALEN;
constexpr size_t tag_size = 4;
constexpr size_t max_output_size = 128 << 10;

// Test-run puts the rest of a longer frame in fragments, which `data_end` does not cover. A program that reads the
// packet directly would then see another packet than in userland.
constexpr size_t max_xdp_frame = 3520;
constexpr size_t max_skb_frame = 3712;

void enter_empty_network() {
    const auto check = [](int result, const char* action, const char* remedy) {
        if (const int code = errno; result != 0) throw system_error(action, code, code == EPERM ? remedy : "");
    };
    check(unshare(CLONE_NEWNET), "kernel: making a network namespace to run in",
          "that needs CAP_SYS_ADMIN; the other engines need no privilege");
    // Frames arrive on its loopback, which would take a broadcast for a multicast.
    ifreq request{};
    std::ranges::copy(std::string_view("lo"), request.ifr_name);
    request.ifr_hwaddr.sa_family = ARPHRD_LOOPBACK;
    std::memset(request.ifr_hwaddr.sa_data, 0xff, ETH_ALEN);
    const Descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    check(ioctl(control.get(), SIOCSIFHWBROADCAST, &request), "kernel: preparing the network namespace",
          "that needs CAP_NET_ADMIN; the other engines need no privilege");
}

/// Returns the CPU.
unsigned isolate_thread() {
    enter_empty_network();
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) throw system_error("sched_getaffinity");
    unsigned first = 0;  // Userland's only CPU is 0, so that is the best choice.
    while (!CPU_ISSET(first, &cpus)) ++first;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) throw system_error("sched_setaffinity");
    return first;
}

/// Its outer VLAN tag, or nothing.
Bytes tag_of(Bytes frame) {
    if (frame.size() < ETH_HLEN + tag_size) return {};
    const auto type = load_big_endian<uint16_t>(&frame[type_offset]);
    return type == ETH_P_8021Q || type == ETH_P_8021AD ? frame.subspan(type_offset, tag_size) : Bytes();
}

bool changes_tags(const Helper& helper) {
    return helper.number == BPF_FUNC_skb_vlan_push || helper.number == BPF_FUNC_skb_vlan_pop;
}

}  // namespace

TestRun::TestRun(std::span<const Verified> programs, const MapStore& contents, const std::string& licence,
                 KernelEvents::Listener on_event, bool hardened)
    : hook_(*programs.front().program().hook),
      maps_(contents, isolate_thread()),
      events_(maps_, std::move(on_event)),
      output_(max_output_size) {
    // Test-run hides the link header from a socket filter, though a packet socket shows it. tc presents a frame just
    // as a packet socket does, and allows all that a socket filter may do.
    LoadOptions options{maps_.descriptors(), licence, &hook_ == &socket_hook ? &tc_hook : &hook_};
    options.hardened = hardened;
    for (const Verified& program : programs) programs_.emplace_back(program, options);
    maps_.fill_program_arrays(contents, programs_);
    if (calls_helper(programs, changes_tags))
        retagger_.emplace(between_vlan_shims(programs.front().program()), options);
}

std::optional<Instance::Result> TestRun::run(const Packet& frame) {
    const Bytes bytes(frame.data, frame.captured);
    if (bytes.size() < ETH_HLEN) return std::nullopt;
    auto result = &hook_ == &xdp_hook ? run_xdp(bytes) : run_skb(bytes);
    if (!result) return result;
    events_.drain();
    if (events_.lost() > 0) throw Error("kernel", "lost perf events", "send fewer or smaller ones for each packet");
    if (!hook_.writes_packet) result->frame = bytes;
    result->length = result->frame.size() + (frame.length - std::min(frame.length, frame.captured));
    return result;
}

std::optional<Instance::Result> TestRun::run_xdp(Bytes frame) {
    if (frame.size() > max_xdp_frame) return std::nullopt;
    xdp_md context{.data_end = static_cast<uint32_t>(frame.size())};
    auto result = call(programs_.front().descriptor(), frame, context);
    if (result) result->frame = result->frame.subspan(context.data);  // Any metadata comes first.
    return result;
}

std::optional<Instance::Result> TestRun::run_skb(Bytes frame) {
    if (&hook_ != &socket_hook && frame.size() > max_skb_frame) return std::nullopt;
    __sk_buff context{};
    const Bytes tag = tag_of(frame);
    const bool uses_shim = !tag.empty() && &hook_ != &cgroup_hook;
    if (uses_shim) {
        context.cb[0] = load<uint16_t>(&tag[0]);
        context.cb[1] = load_big_endian<uint16_t>(&tag[2]);
    }
    if (!tag.empty()) {
        edited_.assign(frame.begin(), frame.end());
        edited_.erase(edited_.begin() + type_offset, edited_.begin() + type_offset + tag_size);
        frame = edited_;
    }
    if (retagger_) return call(retagger_->descriptor(), frame, context);
    if (uses_shim && !shim_) shim_.emplace(programs_.front());
    auto result = call(uses_shim ? shim_->descriptor() : programs_.front().descriptor(), frame, context);
    if (result && !tag.empty()) {
        edited_.assign(result->frame.begin(), result->frame.end());
        edited_.insert(edited_.begin() + type_offset, tag.begin(), tag.end());
        result->frame = edited_;
    }
    return result;
}

template <class Context>
std::optional<Instance::Result> TestRun::call(int program, Bytes frame, Context& context) {
    auto options = no_options<bpf_test_run_opts>();
    options.data_in = frame.data();
    options.data_size_in = frame.size();
    options.data_out = output_.data();
    options.data_size_out = output_.size();
    options.ctx_in = options.ctx_out = &context;
    options.ctx_size_in = options.ctx_size_out = sizeof context;
    const int result = bpf_prog_test_run_opts(program, &options);
    if (result == 0) return Instance::Result{options.retval, Bytes(output_).first(options.data_size_out)};
    // Too short for its network header, or too long for the fragments.
    if (result == -EINVAL || result == -ENOMEM || result == -E2BIG) return std::nullopt;
    throw kernel_error("running a packet", -result);
}

}  // namespace weir
