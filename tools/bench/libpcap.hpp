#pragma once

#include <pcap/pcap.h>

#include <vector>

#include "vm/classic/filter.hpp"
#include "vm/program/packet.hpp"

namespace weir::bench {

/// A filter as libpcap holds and interprets it. Its answers are the right ones.
class LibpcapFilter {
public:
    explicit LibpcapFilter(const classic::Filter& filter) {
        for (const classic::Instruction& in : filter) code_.push_back({in.code, uint8_t(in.jt), uint8_t(in.jf), in.k});
    }

    uint32_t run(const Packet& packet) const {
        return bpf_filter(code_.data(), packet.data, packet.length, packet.captured);
    }

    bpf_program program() { return {uint32_t(code_.size()), code_.data()}; }

private:
    std::vector<bpf_insn> code_;
};

}  // namespace weir::bench
