#pragma once

#include <exception>
#include <list>

#include "user/hook/kernel_maps.hpp"

struct perf_buffer;
struct ring_buffer;

namespace weir {

/// Reads every ring buffer and perf event array among some maps.
class KernelEvents {
public:
    /// A perf event comes with up to seven bytes of padding, which the kernel does not tell from its data.
    using Listener = std::function<void(const MapSpec& map, Bytes event)>;

    KernelEvents(const KernelMaps& maps, Listener listener);
    KernelEvents(const KernelEvents&) = delete;
    KernelEvents& operator=(const KernelEvents&) = delete;

    /// Hands over what has been submitted, a map at a time. Throws an `Error` if the kernel has lost any.
    void drain();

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
    std::list<Source> sources_;   ///< libbpf keeps their addresses.
    std::exception_ptr failure_;  ///< An exception must not pass through libbpf.
};

}  // namespace weir
