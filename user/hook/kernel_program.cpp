#include "user/hook/kernel_program.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <charconv>

#include "user/hook/kernel_types.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

static_assert(sizeof(Slot) == sizeof(bpf_insn));

/// Returns a descriptor, or minus an error number. libbpf fills `log` only after a failure.
int load(const Verified& verified, const Hook& hook, const LoadOptions& wanted, std::string& log) {
    bpf_prog_load_opts options{};
    options.sz = sizeof options;
    options.log_buf = log.data();
    options.log_size = static_cast<uint32_t>(log.size());
    options.fd_array = wanted.maps.data();
    // Only on egress may a cgroup's program return all that weir lets it.
    if (&hook == &cgroup_hook) options.expected_attach_type = BPF_CGROUP_INET_EGRESS;

    // Without types, the kernel allows no callbacks, and no tail calls or packet loads outside the main function.
    KernelFunctionType type;
    std::vector<bpf_func_info> functions;
    if (verified.graph().functions.size() > 1) {
        type = load_function_type();
        for (const Function& function : verified.graph().functions) functions.push_back({function.first, type.id});
        options.prog_btf_fd = type.btf.get();
        options.func_info = functions.data();
        options.func_info_cnt = functions.size();
        options.func_info_rec_size = sizeof(bpf_func_info);
    }
    const std::vector<Slot>& slots = verified.program().slots;
    return bpf_prog_load(static_cast<bpf_prog_type>(hook.kernel_type), "weir", wanted.licence.c_str(),
                         reinterpret_cast<const bpf_insn*>(slots.data()), slots.size(), &options);
}

/// The log ends with the reason and then a line of statistics.
std::string_view reason_in(std::string_view log) {
    log = log.substr(0, log.rfind("\nprocessed "));
    return log.substr(log.rfind('\n') + 1);
}

/// Such as "drop.c:12: ", for the last instruction in the log, whose line starts as "7: (85) call". Otherwise empty.
std::string place_in(std::string_view log, const Program& program) {
    const size_t colon = log.rfind(": (");
    if (colon == log.npos) return "";
    Pc pc = 0;
    if (std::from_chars(&log[log.rfind('\n', colon) + 1], &log[colon], pc).ptr != &log[colon]) return "";
    const Origin origin = program.origin(pc);
    return origin.source ? fmt::format("{}:{}: ", (*program.sources)[*origin.source].file, origin.line) : "";
}

Error refusal(const Program& program, int code, std::string_view log) {
    const std::string refused = fmt::format("refused a program of {} instructions", program.slots.size());
    if (code == ENOSPC) return {"kernel", refused};  // The log overflowed before the reason.
    if (log.empty()) return system_error("kernel: " + refused, code);
    return {"kernel", fmt::format("{}: {}{}", refused, place_in(log, program), reason_in(log))};
}

}  // namespace

KernelProgram::KernelProgram(const Verified& verified, const LoadOptions& options) {
    const Hook& hook = options.hook ? *options.hook : *verified.program().hook;
    std::string log(64 << 10, '\0');
    const int result = load(verified, hook, options, log);
    if (result == -EPERM && log[0] == '\0')
        throw Error("kernel", fmt::format("loading a program needs CAP_BPF{}",
                                          &hook == &socket_hook ? "" : " and CAP_NET_ADMIN"));
    if (result < 0) throw refusal(verified.program(), -result, log.c_str());
    descriptor_ = Descriptor(result);
}

void KernelProgram::attach_to_socket(int socket) const {
    const int program = descriptor_.get();
    if (setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) == 0) return;
    if (errno == ENOMEM) throw Error("kernel", "the program is too large for a socket", "raise net.core.optmem_max");
    throw system_error("attaching a program to the socket");
}

}  // namespace weir
