#include "user/capture/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <array>

#include "vm/base/error.hpp"

namespace weir {

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    // glibc's fstat makes a call that can also take a path, which a confined process is therefore denied.
    if (!descriptor_ || syscall(SYS_fstat, descriptor_.get(), &status_) != 0) throw system_error(name_);
    if (is_file()) start_ = lseek(descriptor_.get(), 0, SEEK_CUR);
    // With the usual 64 KiB, the two ends mostly wait for each other. A refusal costs only speed.
    if (S_ISFIFO(status_.st_mode)) fcntl(descriptor_.get(), F_SETPIPE_SZ, 1 << 20);
}

size_t Input::read(std::span<uint8_t> into, const Stop& stop) {
    for (;;) {
        if (!is_file()) stop.wait_for_input(descriptor_.get());
        if (stop.requested()) return 0;
        const ssize_t size = ::read(descriptor_.get(), into.data(), into.size());
        if (size >= 0) return size;
        if (errno != EINTR && errno != EAGAIN) throw system_error(name_);
    }
}

std::string Input::read_all(size_t limit) {
    const Stop never;
    std::string all;
    for (std::array<uint8_t, 1 << 16> part; const size_t size = read(part, never);) {
        if (all.size() + size > limit) throw Error(name_, fmt::format("is over the limit of {} bytes", limit));
        all.append(reinterpret_cast<const char*>(part.data()), size);
    }
    return all;
}

bool Input::is_idle() const {
    if (is_file()) return false;
    pollfd watched{descriptor_.get(), POLLIN};
    return poll(&watched, 1, 0) <= 0;
}

size_t Input::read_at(std::span<uint8_t> into, uint64_t offset) const {
    for (;;) {
        const ssize_t size = pread(descriptor_.get(), into.data(), into.size(), start_ + static_cast<off_t>(offset));
        if (size >= 0) return size;
        const int code = errno;
        if (code != EINTR) throw system_error(fmt::format("{}: offset {}", name_, offset), code);
    }
}

void Input::check_not_shrunk(uint64_t offset) const {
    if (offset < size())
        throw Error(fmt::format("{}: offset {}", name_, offset),
                    fmt::format("the file shrank from {} bytes while it was being read", size()),
                    "read a copy that nothing else writes to");
}

}  // namespace weir
