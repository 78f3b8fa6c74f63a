// Adapting libpcap's code for a live link to the two places where it can run. The kernel and libpcap show a packet
// differently: libpcap makes up a cooked link's header, and puts back the VLAN tag that the kernel holds as metadata.
#pragma once

#include <vector>

#include "user/capture/interface.hpp"
#include "vm/classic/filter.hpp"
#include "vm/jit/engine.hpp"

namespace weir {

/// For a packet socket. It also rejects the packets that libpcap would discard after the kernel had counted them: those
/// in the other direction, and the outgoing copy of each loopback packet. Throws an `Error` if the kernel cannot answer
/// one of the filter's tests.
Verified verify_for_socket(classic::Filter filter, int link_type, Direction direction);

/// Gives the kernel's answers for the packets that libpcap delivers.
class UserlandTwin {
public:
    /// `interface` is the index of the only one that is captured on, or 0. Throws an `Error` if the filter tests what
    /// libpcap does not pass on.
    UserlandTwin(const classic::Filter& filter, int link_type, uint32_t interface, EngineKind engine);

    /// Requires the record to hold the whole packet, as the kernel would see it all.
    bool selects(const Record& record);

private:
    void move_tag_to_metadata(Packet& packet);

    Engine engine_;
    std::optional<uint32_t> tag_offset_;
    uint32_t interface_;
    std::vector<uint8_t> untagged_;
};

}  // namespace weir
