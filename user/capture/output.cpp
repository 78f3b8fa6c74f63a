#include "user/capture/output.hpp"

#include <fcntl.h>
#include <poll.h>

#include "vm/base/error.hpp"

namespace weir {
namespace {

Error write_error(std::string_view name) {
    const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return system_error(name, errno, no_room ? "the output is incomplete: make room, or write elsewhere" : "");
}

}  // namespace

// There is no O_TRUNC, because only the open file can tell for certain whether it is the input.
Output::Output(const std::string& path, const Protected& inputs)
    : name_(path == "-" ? "standard output" : path),
      descriptor_(path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
    struct stat status{};
    if (!descriptor_ || fstat(descriptor_.get(), &status) != 0) throw system_error(name_);
    inputs.check(status, name_);
    own_file_ = path != "-" && S_ISREG(status.st_mode);
    // ext4 starts writing a truncated file to disk when it is closed, which a new file should be spared.
    if (own_file_ && status.st_size > 0 && ftruncate(descriptor_.get(), 0) != 0) throw system_error(name_);
}

void Output::write(Bytes bytes) {
    while (!bytes.empty()) {
        if (const ssize_t size = ::write(descriptor_.get(), bytes.data(), bytes.size()); size >= 0) {
            written_ += size;
            bytes = bytes.subspan(size);
        } else if (errno == EAGAIN) {  // Whoever shares the pipe has made it non-blocking.
            pollfd watched{descriptor_.get(), POLLOUT};
            poll(&watched, 1, -1);
        } else if (errno != EINTR) {
            throw write_error(name_);
        }
    }
}

void Output::cut_to(uint64_t size) {
    if (own_file_ && ftruncate(descriptor_.get(), static_cast<off_t>(size)) == 0) written_ = size;
}

void Output::close() {
    if (::close(descriptor_.release()) != 0) throw write_error(name_);
}

}  // namespace weir
