// The functions that hooks lend to their programs: what each takes and gives. vm/runtime has what they do.
#pragma once

#include <array>

#include "vm/program/hook.hpp"
#include "vm/program/version.hpp"

namespace weir {

struct Helper {
    enum class Argument : uint8_t {
        none,
        number,
        context,
        map,
        key,        ///< Read: a key of the map argument.
        value,      ///< Read: a value of the map argument.
        value_out,  ///< The same, but always written whole.
        // The size of these three is the next `size` argument.
        in,
        out,  ///< Written whole, and unless `spares_on_failure`, even on failure.
        in_out,
        in_or_null,  ///< As `in`, or null with a size of 0.
        size,        ///< Above 0.
        size_or_zero,
        format,       ///< As `in`, a format for printk. What it asks for follows its size.
        record_size,  ///< A constant.
        record,       ///< One that was reserved, which this gives back.
        socket,
        held_socket,  ///< One that was looked up, which this gives back.
        lock,
        callback,
        callback_data,  ///< A number or a pointer to the stack, for the callback.
    };
    enum class Result : uint8_t { number, nothing, element, record, held_socket };  ///< Pointers may be null.

    enum Trait : uint16_t {
        moves_packet = 1,        ///< Pointers into the packet are void afterwards.
        takes_packet = 2,        ///< Its buffers may lie in the packet.
        needs_stack = 4,         ///< Only a real network stack can answer it.
        changes_packet = 8,      ///< Or its context, without moving it.
        spares_on_failure = 16,  ///< Its `out` buffer is written only if it returns 0, and it fails with an errno.
        mixes_packet = 32,       ///< Bytes of the packet can end up in other places, or be summed into others.
        steers_packet = 64,      ///< It sends the packet, or a copy, somewhere else.
        reads_clock = 128,
        reveals_flow = 256,    ///< What it gives can be derived from the packet's addresses and ports.
        reveals_packet = 512,  ///< Or from any of its bytes, without the program saying which.
    };

    uint32_t number;
    std::string_view name;  ///< Without "bpf_".
    KernelVersion since;
    uint8_t hooks;
    std::array<Argument, 5> arguments;
    Result result = Result::number;
    uint16_t traits = 0;
    uint16_t map_use = 0;  ///< The `MapUse` that its map must allow.

    /// What a call is charged, in instructions, besides the one that makes it. `bytes` is the size of its buffers.
    unsigned price(uint32_t bytes = 0) const;
    bool changes_map() const;
};

std::span<const Helper> all_helpers();

/// The kernel's helper of that number, whichever hooks offer it, or null if weir does not model it.
const Helper* find_helper(uint64_t number);
/// Null if weir does not model that helper at that hook.
const Helper* find_helper(const Hook& hook, uint64_t number);

/// `bpf_loop` refuses to run more rounds than this.
constexpr uint32_t max_loop_rounds = 1 << 23;
/// For one packet. Any more fail, and the program carries on.
constexpr unsigned max_tail_calls = 33;

}  // namespace weir
