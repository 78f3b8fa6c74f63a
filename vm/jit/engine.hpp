// Runs a verified program over packets, by the fastest means that the CPU has or by one that the caller names.
#pragma once

#include <memory>
#include <span>

#include "vm/jit/engine_kind.hpp"
#include "vm/program/packet.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// A socket filter's hook for packets that a capture may have cut short. Its context has `len`, and at
/// `captured_offset` the number of bytes that are there, so that a filter need not end when it meets a short packet.
extern const Hook capture_hook;
constexpr int16_t captured_offset = 16;

/// Runs filters: programs that read only the packet and constant tables. Any number of threads may run one at once.
class Engine {
public:
    /// Throws an `Error` if the CPU lacks `kind`, or the program is more than a filter and needs an `Instance`.
    explicit Engine(Verified program, EngineKind kind = fastest_engine());
    ~Engine();

    uint32_t run(const Packet& packet) const { return static_cast<uint32_t>(entry_(&packet, this)); }
    /// Writes `batch.count` verdicts.
    void run(const Batch& batch, uint32_t* verdicts) const;

private:
    struct Parts;
    /// Generated code ignores the engine.
    using Entry = uint64_t (*)(const Packet*, const Engine*);

    std::unique_ptr<Parts> parts_;
    Entry entry_;
};

/// Runs a program of `memory_hook` once. `memory` must have the size that it was verified for.
uint64_t run_on_memory(const Verified& program, std::span<uint8_t> memory, EngineKind kind);

}  // namespace weir
