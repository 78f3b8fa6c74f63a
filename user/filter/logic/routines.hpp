// What weir leaves to libpcap's compiler: single primitives, and where the network header lies on other links.
#pragma once

#include <map>
#include <string>

#include "user/capture/libpcap.hpp"
#include "user/filter/source.hpp"
#include "user/filter/syntax/tree.hpp"
#include "vm/classic/filter.hpp"

namespace weir::filter {

/// Which frame libpcap's code is shown.
enum class View : uint8_t { as_captured, without_tags };

/// Whether libpcap's code reads the frame's length or looks for a tag, and so must have the frame with all its tags.
bool counts_tags(const classic::Filter& filter);

class Routines {
public:
    /// libpcap's reason for refusing something.
    struct Refused {
        std::string cause;
    };
    struct Routine {
        classic::Filter filter;
        View view;
    };
    /// Returns 0, or if the layer carries that protocol, one more than the offset of its header.
    struct Probe {
        uint16_t ether_type;
        classic::Filter filter;
    };

    Routines(const Link& link, const std::vector<Layer>& layers) : link_(link), layers_(layers) {}

    /// Returns the number of the primitive's routine. Throws `Refused`.
    uint32_t add(uint32_t layer, const std::string& words, View view);
    const Routine& operator[](uint32_t number) const { return routines_[number]; }

    /// Throws `Refused` if libpcap can find no protocol in that layer.
    void add_probes(uint32_t layer);
    /// Whether libpcap takes each packet of the link for IPv4 and IPv6 at once, as on Juniper's, so that no one type
    /// fits.
    bool confuses_protocols();
    const std::vector<Probe>& probes(uint32_t layer) const { return probes_.at(layer); }
    /// Returns 0, or if the frame has a SNAP header, one more than the offset of its end.
    classic::Filter snap_probe();

private:
    classic::Filter compile(uint32_t layer, const std::string& words);

    Link link_;
    const std::vector<Layer>& layers_;
    PcapHandle handle_;
    std::optional<bool> confuses_protocols_;
    std::vector<Routine> routines_;
    std::map<std::pair<uint32_t, std::string>, uint32_t> numbers_;
    std::map<uint32_t, std::vector<Probe>> probes_;
};

}  // namespace weir::filter
