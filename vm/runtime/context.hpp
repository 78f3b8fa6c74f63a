// What a program's context is in userland. It is laid out to be quick to fill, so each access to a field is translated.
#pragma once

#include <array>
#include <optional>

#include "vm/program/hook.hpp"
#include "vm/program/packet.hpp"

namespace weir {

struct Context {
    /// What starts as zero and a program may set.
    struct Notes {
        uint64_t timestamp;
        std::array<uint32_t, 5> control_block;
        uint32_t priority;
        uint32_t tc_index;
        uint32_t tc_class;
    };
    /// Of the socket that a packet belongs to at a cgroup.
    struct Endpoints {
        uint32_t family;
        std::array<uint8_t, 4> local_ip4, remote_ip4;
        std::array<uint8_t, 16> local_ip6, remote_ip6;
    };

    Packet packet;  ///< First, so that a program that reads nothing else can be given just a `Packet`.
    const uint8_t* data_end = nullptr;
    const uint8_t* data_meta = nullptr;
    Notes notes{};
    uint32_t wire_length = 0;
    Endpoints endpoints{};
    const uint8_t* socket = blank_socket.data();
    uint64_t zero = 0;  ///< Stands for every field that a frame alone gives no value.

    /// A `struct bpf_sock`.
    alignas(8) static constexpr std::array<uint8_t, 80> blank_socket{};
};

/// The bytes of a `Context` that stand for an access to the kernel's.
struct ContextPlace {
    int16_t offset;
    uint8_t size;
    ContextField::Kind kind;

    /// Whether it is a number that a `Packet` holds.
    bool is_plain() const { return kind == ContextField::Kind::number && offset < int{sizeof(Packet)}; }
};

/// Nothing, if the hook does not allow that access.
std::optional<ContextPlace> place_in_context(const Hook& hook, int64_t offset, uint8_t size, bool writing);

}  // namespace weir
