#include "vm/verify/value.hpp"

#include <fmt/core.h>

namespace weir {

Value join(const Value& a, const Value& b) {
    if (!a.same_kind(b)) return {a.type == Type::unset || b.type == Type::unset ? Type::unset : Type::mixed};
    return {a.type, a.frame, static_cast<Labels>(a.labels | b.labels), join(a.number, b.number)};
}

std::string describe(const Value& value) {
    switch (value.type) {
    case Type::unset: return "not set";
    case Type::mixed: return "a different kind of value on different paths";
    case Type::context: return "a pointer to the context";
    case Type::stack: return "a pointer to the stack";
    case Type::memory: return "a pointer to memory";
    default: break;
    }
    const Number& n = value.number;
    if (n.is_constant()) return fmt::format("the number {}", signed_low(n));
    if (n.range == Number{}.range && n.biased == Number{}.biased) return "an unknown number";
    if (n.range.span() < n.biased.span()) return fmt::format("a number from {} to {}", n.range.low, n.range.high);
    return fmt::format("a number from {} to {}", signed_low(n), signed_high(n));
}

}  // namespace weir
