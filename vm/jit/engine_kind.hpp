// The means of running a program, and which of them this CPU has.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

enum class EngineKind : uint8_t { interpreter, scalar, avx2, avx512 };
constexpr EngineKind engine_kinds[] = {EngineKind::interpreter, EngineKind::scalar, EngineKind::avx2,
                                       EngineKind::avx512};

std::string_view name_of(EngineKind kind);
/// The inverse of `name_of`; "jit" names the fastest engine.
std::optional<EngineKind> engine_named(std::string_view name);
bool cpu_supports(EngineKind kind);
EngineKind fastest_engine();
/// Throws an `Error` unless `cpu_supports(kind)`.
void require_support(EngineKind kind);

}  // namespace weir
