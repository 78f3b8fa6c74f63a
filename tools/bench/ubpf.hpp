// uBPF's JIT, as a peer. Debian does not package it, so it comes from a shared library that the user names.
#pragma once

#include <filesystem>
#include <memory>

#include "vm/program/packet.hpp"
#include "vm/runtime/map.hpp"
#include "vm/verify/verifier.hpp"

struct ubpf_vm;

namespace weir::bench {

class UbpfProgram {
public:
    /// Links the program to `maps`, which it borrows. Throws an `Error` if uBPF refuses it.
    UbpfProgram(const std::filesystem::path& library, const Verified& program, const MapStore& maps);

    /// Calls the generated code directly, once for each packet. Like weir, it leaves the caller's bytes unchanged.
    void run(const Batch& batch, const uint64_t* times_ns, uint32_t* verdicts);

private:
    using Entry = uint64_t (*)(uint64_t r1, uint64_t r2);

    template <class Signature>
    Signature* function(const char* name) const;
    Code linked(const Verified& program, const MapStore& maps);
    Entry compile(const Code& code);

    std::unique_ptr<void, int (*)(void*)> library_;
    std::vector<std::unique_ptr<ubpf_vm, void (*)(ubpf_vm*)>> machines_;
    Entry entry_;
    bool changes_packet_;
    std::vector<uint8_t> copy_;
};

}  // namespace weir::bench
