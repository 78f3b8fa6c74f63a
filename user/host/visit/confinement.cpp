#include "user/host/visit/confinement.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "user/capture/input.hpp"
#include "vm/base/error.hpp"
#include "vm/runtime/map.hpp"

namespace weir::host::visiting {
namespace {

constexpr uid_t nobody = 65534;
constexpr rlim_t max_open_files = 16;
/// The largest maps, and as much again for their images.
constexpr rlim_t max_growth = 2 * MapStore::default_memory_limit;

void must(long result, std::string_view what) {
    if (result < 0) throw system_error("confining a worker: " + std::string(what));
}

void lower_limit(auto resource, rlim_t most) {
    rlimit limit{};
    must(getrlimit(resource, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max = std::min(most, limit.rlim_max);
    must(setrlimit(resource, &limit), "setrlimit");
}

rlim_t address_space_in_use() { return std::stoull(Input("/proc/self/statm").read_all(1024)) * getpagesize(); }

/// It can hold a credential, and `clearenv` would leave the text where it is.
void wipe_environment() {
    for (char** variable = environ; variable && *variable; ++variable)
        explicit_bzero(*variable, std::strlen(*variable));
    clearenv();
}

void drop_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    const __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
    must(syscall(SYS_capset, &header, none), "capset");
}

class FilterDraft {
public:
    FilterDraft() : context_(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release) {
        if (!context_) throw Error("seccomp", "no filter can be made");
    }

    void allow(int call) { check(seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW, call, 0, nullptr)); }
    /// If those bits of the argument have that value.
    void allow_if(int call, unsigned argument, uint64_t bits, uint64_t value) {
        const scmp_arg_cmp test{argument, SCMP_CMP_MASKED_EQ, bits, value};
        check(seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW, call, 1, &test));
    }

    std::vector<sock_filter> code() const {
        const Descriptor file(memfd_create("filter", MFD_CLOEXEC));
        check(seccomp_export_bpf(context_.get(), file.get()));
        std::vector<sock_filter> code(lseek(file.get(), 0, SEEK_CUR) / sizeof(sock_filter));
        must(pread(file.get(), code.data(), code.size() * sizeof(sock_filter), 0), "reading its filter");
        return code;
    }

private:
    static void check(int result) {
        if (result < 0) throw system_error("seccomp", -result);
    }

    std::unique_ptr<void, decltype(&seccomp_release)> context_;
};

/// The sanitizers probe memory by writing it to a pipe, and look at the signal stack when an exception is thrown.
void allow_sanitizers([[maybe_unused]] FilterDraft& filter) {
#ifdef __has_feature
#if __has_feature(address_sanitizer)
    for (const int call : {SCMP_SYS(pipe2), SCMP_SYS(write), SCMP_SYS(sigaltstack), SCMP_SYS(madvise)})
        filter.allow(call);
#endif
#endif
}

}  // namespace

Descriptor keep_only(Descriptor kept) {
    constexpr int first_free = STDERR_FILENO + 1;
    must(dup2(kept.release(), first_free), "dup2");
    const int nothing = open("/dev/null", O_RDWR);
    must(nothing, "/dev/null");
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) must(dup2(nothing, stream), "dup2");
    must(close_range(first_free + 1, ~0U, 0), "close_range");
    return Descriptor(first_free);
}

void give_up_privileges() {
    wipe_environment();
    must(chdir("/"), "chdir");
    lower_limit(RLIMIT_AS, address_space_in_use() + max_growth);
    for (const auto resource : {RLIMIT_CORE, RLIMIT_FSIZE, RLIMIT_MEMLOCK}) lower_limit(resource, 0);
    if (geteuid() == 0) {
        must(setgroups(0, nullptr), "setgroups");
        must(setresgid(nobody, nobody, nobody), "setresgid");
        must(setresuid(nobody, nobody, nobody), "setresuid");
    }
    drop_capabilities();
    must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "PR_SET_DUMPABLE");
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "PR_SET_NO_NEW_PRIVS");
}

SystemCallFilter::SystemCallFilter() {
    FilterDraft filter;
    // Its only socket is connected, so it can send nowhere else.
    for (const int call : {SCMP_SYS(recvmsg), SCMP_SYS(sendmsg), SCMP_SYS(ppoll), SCMP_SYS(poll), SCMP_SYS(close)})
        filter.allow(call);
    // For a capture.
    for (const int call :
         {SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(lseek), SCMP_SYS(fstat), SCMP_SYS(dup3), SCMP_SYS(eventfd2)})
        filter.allow(call);
    filter.allow_if(SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC);
    // The JIT makes pages executable once it has written them, and never while they are writable.
    for (const int call : {SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap)}) filter.allow(call);
    filter.allow_if(SCMP_SYS(mmap), 2, PROT_EXEC, 0);
    for (const int lacking : {PROT_EXEC, PROT_WRITE}) filter.allow_if(SCMP_SYS(mprotect), 2, lacking, 0);
    for (const int advice : {MADV_DONTNEED, MADV_HUGEPAGE}) filter.allow_if(SCMP_SYS(madvise), 2, UINT32_MAX, advice);

    filter.allow_if(SCMP_SYS(futex), 1, UINT32_MAX, FUTEX_WAKE_PRIVATE);  // It ends each `pthread_once`.
    for (const int call :
         {SCMP_SYS(getrandom), SCMP_SYS(clock_gettime), SCMP_SYS(restart_syscall), SCMP_SYS(exit_group)})
        filter.allow(call);
    allow_sanitizers(filter);
    code_ = filter.code();
}

void SystemCallFilter::impose() const {
    // Not before, since this limit is also on the descriptors that all of a user's processes have in the post.
    lower_limit(RLIMIT_NOFILE, max_open_files);
    const sock_fprog program{static_cast<unsigned short>(code_.size()), const_cast<sock_filter*>(code_.data())};
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0), "PR_SET_SECCOMP");
}

}  // namespace weir::host::visiting
