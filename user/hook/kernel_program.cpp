#include "user/hook/kernel_program.hpp"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "user/hook/kernel_refusal.hpp"
#include "user/hook/kernel_types.hpp"
#include "user/hook/libbpf.hpp"

namespace weir {
namespace {

static_assert(sizeof(Slot) == sizeof(bpf_insn));

/// Before Linux 6.4 a log that overflows loses its end, which is the reason. Only what is written takes memory.
constexpr size_t log_size = 64 << 20;

/// Linux hardens the programs of a loader that has neither CAP_PERFMON nor CAP_SYS_ADMIN. While this lasts, its thread
/// is such a loader. Other threads are left alone.
class Distrusted {
public:
    Distrusted() {
        if (syscall(SYS_capget, &header_, held_.data()) != 0) throw system_error("kernel: reading capabilities");
        auto fewer = held_;
        for (const int one : {CAP_PERFMON, CAP_SYS_ADMIN}) fewer[CAP_TO_INDEX(one)].effective &= ~CAP_TO_MASK(one);
        if (syscall(SYS_capset, &header_, fewer.data()) != 0) throw system_error("kernel: setting capabilities aside");
    }
    Distrusted(const Distrusted&) = delete;
    Distrusted& operator=(const Distrusted&) = delete;
    ~Distrusted() { syscall(SYS_capset, &header_, held_.data()); }

private:
    __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held_{};
};

std::vector<Slot> with_bodies(const Verified& caller, std::span<const Verified> bodies) {
    std::vector<Slot> slots = caller.program().slots;
    for (size_t index = 1; const Verified& body : bodies) {
        const Function& stand_in = caller.graph().functions.at(index++);
        if (body.program().slots.size() != stand_in.end - stand_in.first ||
            body.program().maps != caller.program().maps)
            throw Error(body.program().name, "it does not fit the place of its stand-in");
        std::ranges::copy(body.program().slots, slots.begin() + stand_in.first);
    }
    return slots;
}

/// The one place where code enters the kernel. Returns a descriptor, or minus an error number. `log` may be null.
int load(const Verified& verified, const Hook& hook, const LoadOptions& wanted, char* log) {
    auto options = no_options<bpf_prog_load_opts>();
    options.log_buf = log;
    options.log_size = log ? log_size : 0;
    options.log_level = log ? 1 : 0;
    options.fd_array = wanted.maps.data();
    options.prog_flags = wanted.takes_fragments ? BPF_F_XDP_HAS_FRAGS : 0;
    if (&hook == &cgroup_hook)
        options.expected_attach_type = wanted.on_cgroup_ingress ? BPF_CGROUP_INET_INGRESS : BPF_CGROUP_INET_EGRESS;

    // Without types, the kernel allows no callbacks, and no tail calls or packet loads outside the main function.
    KernelProgramTypes types;
    if (wanted.types || verified.graph().functions.size() > 1) {
        types = load_program_types(verified, wanted.types, wanted.functions);
        options.prog_btf_fd = types.btf.get();
        options.func_info = types.functions.data();
        options.func_info_cnt = types.functions.size();
        options.func_info_rec_size = sizeof(bpf_func_info);
        options.line_info = types.lines.data();
        options.line_info_cnt = types.lines.size();
        options.line_info_rec_size = sizeof(bpf_line_info);
    }
    const Program& program = verified.program();
    const std::vector<Slot> slots = with_bodies(verified, wanted.bodies);
    const std::string name = program.name.empty() ? "weir" : kernel_name(program.name);
    std::optional<Distrusted> distrusted;
    if (wanted.hardened) distrusted.emplace();
    return bpf_prog_load(static_cast<bpf_prog_type>(hook.kernel_type), name.c_str(), wanted.licence.c_str(),
                         reinterpret_cast<const bpf_insn*>(slots.data()), slots.size(), &options);
}

}  // namespace

KernelProgram::KernelProgram(const Verified& verified, const LoadOptions& options) : name_(verified.program().name) {
    const Hook& hook = options.hook ? *options.hook : *verified.program().hook;
    descriptor_ = Descriptor(load(verified, hook, options, nullptr));
    if (descriptor_) return;
    const auto log = std::make_unique_for_overwrite<char[]>(log_size);
    log[0] = '\0';
    descriptor_ = Descriptor(load(verified, hook, options, log.get()));
    if (descriptor_) return;
    const Error refusal = kernel_refusal(verified, hook, -descriptor_.get(), log.get());
    if (!options.hardened || log[0] == '\0') throw Error(refusal);
    throw Error(refusal.what(), "it was to be hardened against speculation",
                "the policy can waive that with harden = false");
}

void set_socket_filter(int socket, int program) {
    if (setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) == 0) return;
    if (errno == ENOMEM) throw Error("kernel", "the program is too large for a socket", "raise net.core.optmem_max");
    throw system_error("attaching a program to the socket");
}

}  // namespace weir
