#pragma once

#include <list>
#include <map>

#include "user/attach/tracer.hpp"
#include "user/capture/interface.hpp"
#include "user/hook/kernel_events.hpp"

namespace weir {

/// Live capture at XDP or tc. It sees packets before weir's other programs there do, and learns what those decide.
class HookCapture {
public:
    /// Enough for the largest packet that the kernel merges or has yet to split, unless that limit was raised.
    static constexpr uint32_t max_length = 66'000;

    /// Of `options`, it follows the name, the snap length, the buffer's size, the direction, the precision and whether
    /// the latency is zero. It is capturing when this returns.
    HookCapture(HookPlace place, const InterfaceOptions& options, const Expression& expression,
                const std::filesystem::path& pins);

    uint32_t snap_length() const { return snap_length_; }
    /// As `Interface::capture` does, but a packet at a time.
    void capture(Delivery& delivery, const Stop& stop);
    /// Of the packet that is being delivered, such as "XDP_DROP by blocklist".
    std::string verdict();
    InterfaceStatistics statistics() const;
    /// Packets with more headers than the expression looks through.
    uint64_t too_deep() const { return counts().too_deep; }

private:
    void add_tracer(const HookPlace& place, const Expression& expression, uint32_t ring_size,
                    const std::filesystem::path& pins);
    int map_named(std::string_view name) const;
    attach::TraceCounts counts() const;
    void drain();
    void take(Bytes event);
    Bytes as_on_the_wire(Bytes packet);
    const std::string& name_of(uint32_t attachment);

    uint32_t snap_length_;
    Precision precision_;
    bool is_immediate_;
    std::list<Attachment> tracers_;
    std::optional<KernelEvents> events_;
    Delivery* delivery_ = nullptr;
    std::chrono::nanoseconds boot_time_{};  ///< What makes a monotonic time a date.
    std::map<uint32_t, std::string> names_;
    attach::TraceHeader header_{};  ///< Of the packet that is being delivered.
    std::vector<uint8_t> tagged_;
    uint64_t taken_ = 0;
};

}  // namespace weir
