#include "vm/verify/value.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

std::string describe(const Number& n) {
    if (n.is_constant()) return fmt::format("the number {}", signed_low(n));
    if (n.range == Number{}.range && n.biased == Number{}.biased) return "an unknown number";
    if (n.range.span() < n.biased.span()) return fmt::format("a number from {} to {}", n.range.low, n.range.high);
    return fmt::format("a number from {} to {}", signed_low(n), signed_high(n));
}

}  // namespace

Value join(const Value& a, const Value& b) {
    if (!a.is_usable()) return a;
    if (!b.is_usable()) return b;
    if (!a.same_kind(b)) return {Type::mixed};
    Value both = a;
    both.maybe_null |= b.maybe_null;
    both.identity = a.identity == b.identity ? a.identity : 0;
    both.room = std::min(a.room, b.room);
    both.tie = {};
    both.number = join(a.number, b.number);
    return both;
}

Value widen(const Value& old, Value grown) {
    if (!grown.is_usable() || !old.same_kind(grown)) return grown;
    if (grown.room < old.room) grown.room = grown.room >= 0 ? 0 : Value::no_room;
    if (grown.number == old.number) return grown;
    grown.number = widened(old.number, grown.number);
    return grown.is_number() || is_pointer_offset(grown.number) ? grown : Value{Type::mixed};
}

std::string describe(const Value& value) {
    const auto pointer = [&](std::string_view to) {
        return fmt::format("a pointer {}{}", to, value.maybe_null ? " or null" : "");
    };
    switch (value.type) {
    case Type::unset: return "not set";
    case Type::number: return describe(value.number);
    case Type::context: return pointer("to the context");
    case Type::stack: return pointer("to the stack");
    case Type::memory: return pointer("to memory");
    case Type::packet: return pointer("into the packet");
    case Type::packet_end: return pointer("to the packet's end");
    case Type::packet_meta: return pointer("into the packet's metadata");
    case Type::packet_low: return "half of a pointer into the packet";
    case Type::map: return pointer("to a map");
    case Type::map_value: return pointer("to a map's value");
    case Type::record: return pointer("to a ring buffer's record");
    case Type::socket: return pointer("to a socket");
    case Type::function: return pointer("to a function");
    case Type::moved: return "a pointer into the packet from before a helper that may move it";
    case Type::released: return "a pointer to something that has been given back";
    case Type::mixed: return "a different kind of value on different paths";
    }
    std::abort();
}

}  // namespace weir
