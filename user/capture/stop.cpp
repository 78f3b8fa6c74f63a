#include "user/capture/stop.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include "vm/base/error.hpp"

namespace weir {

Stop::Stop() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw system_error("eventfd");
}

void Stop::request() noexcept {
    requested_ = true;
    eventfd_write(event_.get(), 1);
}

void Stop::wait_for_input(int descriptor, std::chrono::milliseconds limit) const {
    pollfd watched[] = {{descriptor, POLLIN}, {event_.get(), POLLIN}};
    while (poll(watched, std::size(watched), static_cast<int>(limit.count())) < 0)
        if (errno != EINTR) throw system_error("poll");
}

}  // namespace weir
