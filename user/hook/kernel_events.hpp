#pragma once

#include <exception>
#include <list>

#include "user/hook/kernel_maps.hpp"

struct perf_buffer;
struct ring_buffer;

namespace weir {

/// Reads the ring buffers and perf event arrays among some maps.
class KernelEvents {
public:
    /// A perf event comes with up to seven bytes of padding, which the kernel does not tell from its data.
    using Listener = std::function<void(const MapSpec& map, Bytes event)>;

    using Choice = std::function<bool(const MapSpec& map)>;

    KernelEvents(const KernelMaps& maps, Listener listener, const Choice& is_wanted = carries_events);
    KernelEvents(const KernelEvents&) = delete;
    KernelEvents& operator=(const KernelEvents&) = delete;

    /// Hands over what has been submitted, a map at a time. A busy map yields after a while.
    void drain(const Choice& is_wanted = carries_events);
    /// Readable while there is something to drain.
    int descriptor() const { return ready_.get(); }
    /// Perf events for which there was no room. A full ring buffer tells only the program.
    uint64_t lost() const { return lost_; }

private:
    struct Free {
        void operator()(ring_buffer* buffer) const;
        void operator()(perf_buffer* buffer) const;
    };
    struct Source {
        KernelEvents& events;
        const MapSpec& map;
        std::unique_ptr<ring_buffer, Free> ring;
        std::unique_ptr<perf_buffer, Free> perf;

        void open(int descriptor);
        void take(const void* event, size_t size) const noexcept;
    };

    Listener listener_;
    Descriptor ready_;
    uint64_t lost_ = 0;
    size_t allowance_ = 0;        ///< Records that the ring being drained may still give.
    std::list<Source> sources_;   ///< libbpf keeps their addresses.
    std::exception_ptr failure_;  ///< An exception must not pass through libbpf.
};

}  // namespace weir
