// Runs a verified program over packets, by the fastest means that the CPU has or by one that the caller names.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "vm/program/packet.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

enum class EngineKind : uint8_t { interpreter, scalar, avx2, avx512 };
constexpr EngineKind engine_kinds[] = {EngineKind::interpreter, EngineKind::scalar, EngineKind::avx2,
                                       EngineKind::avx512};

std::string_view name_of(EngineKind kind);
/// The inverse of `name_of`; "jit" names the fastest engine.
std::optional<EngineKind> engine_named(std::string_view name);
bool cpu_supports(EngineKind kind);
EngineKind fastest_engine();

/// Any number of threads may run one engine at once.
class Engine {
public:
    /// Throws an `Error` if the CPU lacks `kind`.
    explicit Engine(Verified program, EngineKind kind = fastest_engine());
    ~Engine();

    uint32_t run(const Packet& packet) const { return static_cast<uint32_t>(entry_(&packet, 0, this)); }
    /// Writes `batch.count` verdicts.
    void run(const Batch& batch, uint32_t* verdicts) const;
    /// For a program of `memory_hook`, whose `memory_size` must be the size of `memory`.
    uint64_t run(std::span<uint8_t> memory) const;

private:
    struct Parts;
    /// Takes the program's r1 and r2. Generated code ignores the rest.
    using Entry = uint64_t (*)(const void*, uint64_t, const Engine*);

    std::unique_ptr<Parts> parts_;
    Entry entry_;
};

}  // namespace weir
