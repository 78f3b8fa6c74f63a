#pragma once

#include "tools/bench/wire.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::bench {

/// Interfaces and a BPF file system that nothing else can see. It leaves this process in namespaces of its own.
class HookBench {
public:
    /// It is down, and so quick to attach to. Traffic comes over the `wire`.
    static constexpr const char* device = "hooked";

    explicit HookBench(const Workshop& workshop);

    const Wire& wire() const { return wire_; }
    /// Where bpftool may pin programs.
    std::filesystem::path bpftool_pins() const { return pins_ / "bpftool"; }

    Command attach(const std::string& object, const Words& options) const;
    void detach_all() const { workshop_.run({workshop_.weir(), "detach", "--all"}); }
    /// Attaches a program whose map "table" has that many entries, and returns the map's id.
    uint32_t attach_table(uint32_t entries) const;

    Descriptor at_xdp() const;
    Descriptor loaded_by_bpftool(const std::string& object, const char* program) const;

private:
    const Workshop& workshop_;
    Wire wire_;
    std::filesystem::path pins_;
};

}  // namespace weir::bench
