// Where a filter's packets come from, which decides what it can see of them and how.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "user/capture/record.hpp"
#include "vm/jit/engine.hpp"

namespace weir::filter {

/// A link header that has an EtherType, and so may have VLAN tags after it. Other links are learnt from libpcap.
struct LinkHeader {
    int link_type;
    uint32_t type_offset;
    uint32_t size;
    bool is_cooked = false;  ///< libpcap makes it up, in place of the real one.
};

/// Null if that link has none.
const LinkHeader* link_header(int link_type);
/// Whether its EtherType ends a SNAP header, as on 802.11. That may have tags after it too, but libpcap must find it.
bool is_snap_link(int link_type);

/// A field of a cooked header that the kernel has as metadata.
struct CookedField {
    uint32_t offset;
    uint8_t size;
    int ancillary;             ///< The SKF_AD_ load that gives it to classic code.
    std::string_view context;  ///< The field of a socket's context that holds it as it is, if one does.
};

/// None unless the link is cooked.
std::span<const CookedField> cooked_fields(int link_type);

struct Source {
    Link link;  ///< As a capture of these packets would have it.
    const Hook* hook = &capture_hook;
    /// For packets that libpcap is capturing: the interface's index, or 0 if there are several.
    std::optional<uint32_t> interface;

    const LinkHeader* header() const { return link_header(link.type); }
    bool has_snap() const { return is_snap_link(link.type); }
    bool may_have_tags() const { return header() || has_snap(); }
    bool is_cooked() const { return header() && header()->is_cooked; }
    bool is_kernel() const { return hook != &capture_hook; }
    bool is_live() const { return is_kernel() || interface; }
    bool hides_header() const { return is_kernel() && is_cooked(); }
    bool has_tag_in_metadata() const { return hook->vlan_in_metadata && header(); }
};

}  // namespace weir::filter
