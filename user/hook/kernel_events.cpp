#include "user/hook/kernel_events.hpp"

#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr size_t perf_bytes = 512 << 10;  ///< For each CPU. It is what the kernel lets any user lock.
/// Without a limit, a flood would keep its reader from ever seeing a request to stop.
constexpr size_t records_at_once = 1 << 16;

}  // namespace

void KernelEvents::Free::operator()(ring_buffer* buffer) const { ring_buffer__free(buffer); }
void KernelEvents::Free::operator()(perf_buffer* buffer) const { perf_buffer__free(buffer); }

KernelEvents::KernelEvents(const KernelMaps& maps, Listener listener, const Choice& is_wanted)
    : listener_(std::move(listener)), ready_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!ready_) throw system_error("epoll_create1");
    libbpf_set_print(nullptr);
    for (MapIndex index = 0; const MapSpec& map : maps.specs()) {
        const int descriptor = maps.descriptors()[index++];
        if (!map.is_template && carries_events(map) && is_wanted(map))
            sources_.emplace_back(Source{*this, map}).open(descriptor);
    }
}

void KernelEvents::Source::open(int descriptor) {
    const auto on_record = [](void* self, void* record, size_t size) {
        const Source& source = *static_cast<Source*>(self);
        source.take(record, size);
        return --source.events.allowance_ > 0 ? 0 : -EAGAIN;
    };
    const auto on_sample = [](void* self, int, void* sample, uint32_t size) {
        static_cast<Source*>(self)->take(sample, size);
    };
    const auto on_loss = [](void* self, int, __u64 count) { static_cast<Source*>(self)->events.lost_ += count; };
    if (map.type == BPF_MAP_TYPE_RINGBUF)
        ring.reset(ring_buffer__new(descriptor, on_record, this, nullptr));
    else
        perf.reset(perf_buffer__new(descriptor, perf_bytes / getpagesize(), on_sample, on_loss, this, nullptr));
    epoll_event wanted{.events = EPOLLIN};
    if ((ring || perf) && epoll_ctl(events.ready_.get(), EPOLL_CTL_ADD,
                                    ring ? descriptor : perf_buffer__epoll_fd(perf.get()), &wanted) == 0)
        return;
    const int code = errno;
    throw system_error("kernel: reading the events of map " + map.name, code,
                       code == EPERM || code == EACCES ? "that needs CAP_PERFMON" : "");
}

void KernelEvents::Source::take(const void* event, size_t size) const noexcept try {
    if (!events.failure_) events.listener_(map, {static_cast<const uint8_t*>(event), size});
} catch (...) {
    events.failure_ = std::current_exception();
}

void KernelEvents::drain(const Choice& is_wanted) {
    for (const Source& source : sources_) {
        if (!is_wanted(source.map)) continue;
        allowance_ = records_at_once;
        source.ring ? ring_buffer__consume(source.ring.get()) : perf_buffer__consume(source.perf.get());
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace weir
