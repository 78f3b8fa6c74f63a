#pragma once

#include <functional>
#include <optional>

#include "user/capture/delivery.hpp"
#include "user/capture/libpcap.hpp"
#include "user/capture/stop.hpp"

namespace weir {

enum class Direction : uint8_t { both, in, out };

constexpr std::chrono::milliseconds usual_latency{100};

struct InterfaceOptions {
    std::string name;
    uint32_t snap_length = max_snap_length;
    /// Eight times libpcap's default, which a fast link fills while the reader waits once for a core.
    int buffer_size = 16 << 20;
    std::optional<int> link_type;
    Direction direction = Direction::both;
    Precision precision = Precision::micro;
    bool promiscuous = true;
    /// The kernel hands over a block of packets when it is full or this old. At zero it hands over each packet, but in
    /// a slot of the whole snap length, so the buffer holds far fewer.
    std::chrono::milliseconds latency = usual_latency;
};

struct InterfaceStatistics {
    uint64_t received = 0;  ///< Selected by the filter, whether or not there was room for them.
    uint64_t dropped_by_kernel = 0;
    uint64_t dropped_by_interface = 0;
};

/// Live capture through libpcap. Its socket receives nothing until `start`, so a filter can be attached without a race.
class Interface {
public:
    /// Decides on a packet that the kernel has let through, and may shorten it.
    using UserlandFilter = std::function<bool(Record&)>;

    explicit Interface(const InterfaceOptions& options);

    pcap& handle() const { return *handle_; }
    /// Anything that libpcap had to say on opening it.
    const std::string& warning() const { return warning_; }
    /// USB, Bluetooth, netfilter and D-Bus are read by other means, and have none.
    std::optional<int> packet_socket() const;
    /// The kernel's number for it, or 0 for "any".
    uint32_t index() const { return index_; }

    void set_userland_filter(UserlandFilter filter) { filter_ = std::move(filter); }

    void start() const;
    /// Delivers packets until `delivery` is full or a stop is requested. After a stop, or if the interface goes away,
    /// it still delivers every packet that the kernel has accepted.
    void capture(Delivery& delivery, const Stop& stop);
    InterfaceStatistics statistics();

private:
    void activate();
    bool is_down() const;
    /// Returns whether it worked.
    bool listen_to(uint16_t protocol) const;
    /// Takes packets that are ready, without waiting. Returns how many, or a negative number if libpcap fails.
    int take_ready(Delivery& delivery);
    void drain(Delivery& delivery);

    std::string name_;
    PcapHandle handle_;
    std::string warning_;
    uint32_t index_ = 0;
    UserlandFilter filter_;
    uint64_t taken_ = 0;
    uint64_t rejected_ = 0;  ///< By `filter_`.
};

}  // namespace weir
