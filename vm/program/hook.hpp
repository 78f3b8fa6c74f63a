// The places where a program can run, and what it is given there.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "vm/program/helper.hpp"

namespace weir {

/// A 32-bit, read-only field of a hook's context.
struct ContextField {
    std::string_view name;
    uint16_t offset;     ///< Where the program reads it.
    uint16_t in_packet;  ///< Where `Packet` keeps it.
};

struct Hook {
    enum class Argument : uint8_t {
        context,  ///< r1 points to `fields`, and packet loads work.
        memory,   ///< r1 points to `Program::memory_size` writable bytes, and r2 is that size.
    };

    std::string_view name;
    Argument argument;
    uint32_t kernel_type;  ///< The kernel's `bpf_prog_type`, or 0 if only userland has this hook.
    std::span<const ContextField> fields;
    std::span<const Helper> helpers;

    /// The field that holds all of these bytes, if they are aligned; otherwise null.
    const ContextField* field_at(int64_t offset, unsigned size) const;
    /// Requires the field to exist.
    const ContextField& field(std::string_view field_name) const;
    /// Null if weir has no such helper here.
    const Helper* helper(uint64_t number) const;
};

/// A packet socket's filter. It returns how many bytes to keep.
extern const Hook socket_hook;
/// Plain computation over a buffer, which is how the conformance vectors are stated.
extern const Hook memory_hook;

constexpr const Hook* hooks[] = {&socket_hook, &memory_hook};

}  // namespace weir
