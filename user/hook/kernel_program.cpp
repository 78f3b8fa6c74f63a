#include "user/hook/kernel_program.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include "vm/base/error.hpp"

namespace weir {
namespace {

static_assert(sizeof(Slot) == sizeof(bpf_insn));

/// Returns a descriptor, or minus an error number. libbpf fills `log` only after a failure.
int load(const Program& program, std::string& log) {
    bpf_prog_load_opts options{};
    options.sz = sizeof options;
    options.log_buf = log.data();
    options.log_size = static_cast<uint32_t>(log.size());
    return bpf_prog_load(static_cast<bpf_prog_type>(program.hook->kernel_type), "weir", "Dual BSD/GPL",
                         reinterpret_cast<const bpf_insn*>(program.slots.data()), program.slots.size(), &options);
}

/// The log ends with the reason and then a line of statistics.
std::string_view reason_in(std::string_view log) {
    log = log.substr(0, log.rfind("\nprocessed "));
    return log.substr(log.rfind('\n') + 1);
}

}  // namespace

KernelProgram::KernelProgram(const Verified& verified) {
    std::string log(64 << 10, '\0');
    const int result = load(verified.program(), log);
    if (result == -EPERM) throw Error("kernel", "loading a program needs CAP_BPF");
    if (result < 0) {
        const std::string_view reason = result == -ENOSPC ? "" : reason_in(log.c_str());  // ENOSPC: the log overflowed.
        throw Error("kernel", fmt::format("refused a program of {} instructions{}{}", verified.program().slots.size(),
                                          reason.empty() ? "" : ": ", reason));
    }
    descriptor_ = Descriptor(result);
}

void KernelProgram::attach_to_socket(int socket) const {
    const int program = descriptor_.get();
    if (setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof program) == 0) return;
    if (errno == ENOMEM) throw Error("kernel", "the program is too large for a socket", "raise net.core.optmem_max");
    throw system_error("attaching a program to the socket");
}

}  // namespace weir
