// Where a packet's headers are. The expression compiler's own walk finds them, so the two agree on every link.
#pragma once

#include <array>
#include <memory>

#include "user/capture/record.hpp"
#include "vm/jit/engine.hpp"

namespace weir::learn {

struct Layers {
    static constexpr uint32_t no_offset = UINT32_MAX;
    static constexpr uint16_t none = UINT16_MAX;

    uint32_t network = no_offset;
    uint32_t transport = no_offset;  ///< A later fragment has none.
    uint16_t ether_type = none;
    uint16_t protocol = none;
    std::array<uint16_t, 2> vlans{none, none};  ///< The outermost two.
    bool is_ip6_fragment = false;
};

class LayerFinder {
public:
    explicit LayerFinder(const Link& link);

    /// If not, `find` finds nothing.
    bool knows_link() const { return ether_type_ != nullptr; }
    Layers find(const Packet& packet) const;

private:
    std::unique_ptr<Engine> ether_type_, network_, protocol_, transport_, ip6_fragment_;
    std::array<std::unique_ptr<Engine>, 2> vlans_;
};

}  // namespace weir::learn
