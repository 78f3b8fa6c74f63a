#include "vm/jit/engine_kind.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/error.hpp"
#include "vm/jit/executable.hpp"

namespace weir {

std::string_view name_of(EngineKind kind) {
    constexpr std::string_view names[] = {"interpreter", "scalar", "avx2", "avx512"};
    return names[static_cast<size_t>(kind)];
}

std::optional<EngineKind> engine_named(std::string_view name) {
    for (const EngineKind kind : engine_kinds)
        if (name_of(kind) == name) return kind;
    return name == "jit" ? std::optional(fastest_engine()) : std::nullopt;
}

bool cpu_supports(EngineKind kind) {
#ifdef __x86_64__
    if (kind == EngineKind::avx512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return kind != EngineKind::avx2 || __builtin_cpu_supports("avx2");
#else
    return kind == EngineKind::interpreter || (kind == EngineKind::scalar && jit::is_a64);
#endif
}

EngineKind fastest_engine() { return *std::find_if(std::rbegin(engine_kinds), std::rend(engine_kinds), cpu_supports); }

void require_support(EngineKind kind) {
    if (!cpu_supports(kind))
        throw Error(fmt::format("engine {}", name_of(kind)), "this CPU lacks its instructions",
                    fmt::format("the fastest here is {}", name_of(fastest_engine())));
}

}  // namespace weir
