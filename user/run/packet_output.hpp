#pragma once

#include "user/capture/pcap_writer.hpp"
#include "vm/jit/instance.hpp"

namespace weir {

/// Some of a hook's verdicts.
class VerdictSet {
public:
    /// No names at all mean every verdict. One may be in any case, lack its prefix, or be a number; any other is an
    /// `Error`.
    VerdictSet(const Hook& hook, std::span<const std::string> names);

    const Hook& hook() const { return *hook_; }
    bool contains(uint32_t verdict) const;

private:
    uint32_t verdict_named(const std::string& name) const;

    const Hook* hook_;
    std::vector<uint32_t> verdicts_;
};

/// Writes frames as a program left them, to a pcap file for Ethernet.
class PacketOutput {
public:
    PacketOutput(VerdictSet wanted, Output output, Precision precision);

    void take(const Record& original, const Instance::Result& result);
    Sink& file() { return writer_; }

private:
    VerdictSet wanted_;
    PcapWriter writer_;
};

}  // namespace weir
