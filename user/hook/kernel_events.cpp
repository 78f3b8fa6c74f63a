#include "user/hook/kernel_events.hpp"

#include <bpf/libbpf.h>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr size_t perf_pages = 128;  ///< For each CPU. It is what the kernel lets any user lock.

}  // namespace

void KernelEvents::Free::operator()(ring_buffer* buffer) const { ring_buffer__free(buffer); }
void KernelEvents::Free::operator()(perf_buffer* buffer) const { perf_buffer__free(buffer); }

KernelEvents::KernelEvents(const KernelMaps& maps, Listener listener) : listener_(std::move(listener)) {
    libbpf_set_print(nullptr);
    for (MapIndex index = 0; const MapSpec& map : maps.specs()) {
        const int descriptor = maps.descriptors()[index++];
        if (!map.is_template && (map.type == BPF_MAP_TYPE_RINGBUF || map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY))
            sources_.emplace_back(Source{*this, map}).open(descriptor);
    }
}

void KernelEvents::Source::open(int descriptor) {
    const auto on_record = [](void* self, void* record, size_t size) {
        static_cast<Source*>(self)->take(record, size);
        return 0;
    };
    const auto on_sample = [](void* self, int, void* sample, uint32_t size) {
        static_cast<Source*>(self)->take(sample, size);
    };
    const auto on_loss = [](void* self, int, __u64) {
        const Source& source = *static_cast<Source*>(self);
        source.events.failure_ = std::make_exception_ptr(
            Error("kernel", "lost events of map " + source.map.name, "send fewer or smaller ones for each packet"));
    };
    if (map.type == BPF_MAP_TYPE_RINGBUF)
        ring.reset(ring_buffer__new(descriptor, on_record, this, nullptr));
    else
        perf.reset(perf_buffer__new(descriptor, perf_pages, on_sample, on_loss, this, nullptr));
    if (ring || perf) return;
    const int code = errno;
    throw system_error("kernel: reading the events of map " + map.name, code,
                       code == EPERM || code == EACCES ? "that needs CAP_PERFMON" : "");
}

void KernelEvents::Source::take(const void* event, size_t size) const noexcept try {
    if (!events.failure_) events.listener_(map, {static_cast<const uint8_t*>(event), size});
} catch (...) {
    events.failure_ = std::current_exception();
}

void KernelEvents::drain() {
    for (const Source& source : sources_)
        source.ring ? ring_buffer__consume(source.ring.get()) : perf_buffer__consume(source.perf.get());
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace weir
