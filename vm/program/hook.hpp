// The places where a program can run, and what it is given there.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir {

/// A set of hooks is their bits together.
enum HookBit : uint8_t { at_socket = 1, at_xdp = 2, at_tc = 4, at_cgroup = 8, at_memory = 16 };
constexpr uint8_t at_packet_hooks = at_socket | at_xdp | at_tc | at_cgroup;

/// What a program can do to a packet. A set of these is their bits together.
enum Action : uint8_t { observes = 1, drops = 2, modifies = 4, steers = 8 };
using Actions = uint8_t;
constexpr Actions any_action = observes | drops | modifies | steers;
/// As a policy has it.
std::string_view name_of(Action action);

/// The parts of a packet that can be secret. A set of these is their bits together.
enum PacketPart : uint8_t { payload_part = 1, address_part = 2, port_part = 4 };
using PacketParts = uint8_t;
constexpr PacketParts flow_parts = address_part | port_part;
constexpr PacketParts all_parts = payload_part | flow_parts;

/// `data_end` is never further than this from `data`. The rest of a longer packet is for helpers to read.
constexpr int32_t max_direct_bytes = 0xffff;

struct ContextField {
    /// The pointers are 32-bit fields whose loads give a whole address, except `socket`, which is 64 bits and may be
    /// null.
    enum class Kind : uint8_t { number, data, data_end, data_meta, socket };

    std::string_view name;  ///< As in `struct __sk_buff` or `struct xdp_md`.
    uint16_t offset;
    uint8_t size;
    uint8_t readable_at;
    uint8_t writable_at = 0;
    Kind kind = Kind::number;
    PacketParts reveals = 0;  ///< What its value can be derived from.
};

struct Hook {
    enum class Argument : uint8_t {
        context,  ///< r1 points to `fields`.
        memory,   ///< r1 points to `Program::memory_size` writable bytes, and r2 is that size.
    };
    struct Verdict {
        uint32_t value;
        std::string_view name;
        Action action = observes;
    };

    std::string_view name;
    HookBit bit;
    Argument argument = Argument::context;
    uint32_t kernel_type = 0;  ///< The kernel's `bpf_prog_type`, or 0 if only userland has this hook.
    std::span<const ContextField> fields;

    bool starts_at_link_header = true;  ///< If not, the packet starts at its network header.
    bool vlan_in_metadata = false;      ///< The outer tag is taken out of the packet, and put in the context.
    bool has_packet_loads = false;
    bool writes_packet = false;  ///< Directly, through `data`.

    std::span<const Verdict> verdicts;
    Action unnamed_verdicts = observes;  ///< What any other value does.
    uint32_t neutral_verdict = 0;        ///< Leaves the packet to whatever comes next.
    uint32_t drop_verdict = 0;
    uint64_t max_verdict = UINT64_MAX;  ///< The kernel refuses a program that might return more.

    /// The field that such an access may touch here, or null.
    const ContextField* field_at(int64_t offset, unsigned size, bool writing = false) const;
    /// Requires the field to exist.
    const ContextField& field(std::string_view field_name) const;
    /// Such as "XDP_PASS". A socket filter's are "accept" and "drop", and one without a name is its number.
    std::string verdict_name(uint32_t value) const;
};

/// A packet socket's filter. It returns how many bytes to keep.
extern const Hook socket_hook;
extern const Hook xdp_hook;
extern const Hook tc_hook;
extern const Hook cgroup_hook;
/// Plain computation over a buffer, which is how the conformance vectors are stated.
extern const Hook memory_hook;

constexpr const Hook* packet_hooks[] = {&xdp_hook, &tc_hook, &socket_hook, &cgroup_hook};

/// One of `packet_hooks`, or null.
const Hook* hook_named(std::string_view name);

}  // namespace weir
