#include "user/attach/live_events.hpp"

#include <fcntl.h>
#include <linux/bpf.h>

#include "user/attach/registry.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

/// The file can be opened only to read, so no lock on it can exclude another. But each can be seen.
bool is_visited(const Descriptor& network, uint32_t attachment) {
    struct flock probe{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = attachment, .l_len = 1};
    if (fcntl(network.get(), F_OFD_GETLK, &probe) != 0) throw system_error("looking for other readers of events");
    return probe.l_type != F_UNLCK;
}

Descriptor announce_reader(uint32_t attachment, LiveEvents::Reader reader) {
    Descriptor network = attach::open_network_namespace();
    if (reader == LiveEvents::Reader::owner) return network;
    struct flock claim{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = attachment, .l_len = 1};
    if (fcntl(network.get(), F_OFD_SETLK, &claim) != 0) throw system_error("claiming the events");
    if (is_visited(network, attachment))
        throw Error("events", "another weir maps is reading them, and each goes to only one reader", "stop that first");
    return network;
}

}  // namespace

LiveEvents::LiveEvents(uint32_t attachment, Reader reader, const KernelMaps& maps, std::span<const std::string> types,
                       Listener listener, const KernelEvents::Choice& is_wanted)
    : attachment_(attachment),
      network_(announce_reader(attachment, reader)),
      types_(maps.specs(), maps.types(), types),
      events_(
          maps,
          [this, take = std::move(listener)](const MapSpec& map, Bytes bytes) { take(types_.decode(0, map, bytes)); },
          is_wanted) {}

bool LiveEvents::has_visitor() const { return is_visited(network_, attachment_); }

void LiveEvents::take(const Stop& stop, std::chrono::milliseconds limit) {
    stop.wait_for_input(has_visitor() ? -1 : events_.descriptor(), limit);
    const bool stands_back = has_visitor();
    events_.drain([&](const MapSpec& map) { return !stands_back || map.type != BPF_MAP_TYPE_RINGBUF; });
}

}  // namespace weir
