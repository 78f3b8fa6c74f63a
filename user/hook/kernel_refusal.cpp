#include "user/hook/kernel_refusal.hpp"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "vm/base/digits.hpp"
#include "vm/program/requirements.hpp"

namespace weir {
namespace {

/// CAP_SYS_ADMIN stands in for each of those that a load needs.
bool holds_capability(int wanted) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]{};
    syscall(SYS_capget, &header, sets);
    const auto has = [&](int one) { return (sets[CAP_TO_INDEX(one)].effective & CAP_TO_MASK(one)) != 0; };
    return has(wanted) || has(CAP_SYS_ADMIN);
}

KernelVersion running_kernel() {
    utsname system{};
    uname(&system);
    return kernel_version_in(system.release).value_or(KernelVersion());
}

/// Such as "drop.c:12: `return *p;`: ", or empty.
std::string cite(const Program& program, const Origin& origin) {
    if (!origin.source) return "";
    const SourceLine& source = (*program.sources)[*origin.source];
    const std::string text = source.text.substr(std::min(source.text.find_first_not_of(" \t"), source.text.size()));
    return fmt::format("{}:{}: {}", source.file, origin.line, text.empty() ? "" : fmt::format("`{:.160}`: ", text));
}

/// The log ends with the reason and then a line of statistics.
std::string_view reason_in(std::string_view log) {
    log = log.substr(0, log.rfind("\nprocessed "));
    log = log.substr(0, log.find_last_not_of('\n') + 1);
    return log.substr(log.rfind('\n') + 1);
}

/// For the last instruction in the log, whose line starts as "7: (85) call". Otherwise empty.
std::string place_in(std::string_view log, const Program& program) {
    const size_t colon = log.rfind(": (");
    if (colon == log.npos) return "";
    const size_t line = log.rfind('\n', colon) + 1;
    const auto pc = whole_number<Pc>(log.substr(line, colon - line));
    return pc ? cite(program, program.origin(*pc)) : "";
}

}  // namespace

Error kernel_refusal(const Verified& verified, const Hook& hook, int code, std::string_view log) {
    if (code == EPERM && log.empty())
        return {"kernel",
                fmt::format("loading a program needs CAP_BPF{}", &hook == &socket_hook ? "" : " and CAP_NET_ADMIN")};
    const Program& program = verified.program();
    const std::string refused = fmt::format("refused a program of {} instructions", program.slots.size());
    if (const auto lacking = lacking_in(running_kernel(), program, verified.code()); !lacking.empty()) {
        const auto& [what, since, first_use] = lacking.front();
        return {"kernel", fmt::format("{}: {}it is too old for {}", refused, cite(program, first_use), what),
                fmt::format("use Linux {}.{} or later, or do without that", since.major, since.minor)};
    }
    if (code == ENOSPC) return {"kernel", refused};  // The log overflowed before the reason.
    if (log.empty()) return system_error("kernel: " + refused, code);
    return {"kernel", fmt::format("{}: {}{}", refused, place_in(log, program), reason_in(log)),
            holds_capability(CAP_PERFMON) ? "" : "its rules are stricter without CAP_PERFMON"};
}

}  // namespace weir
