// In a folder of its own, because pcap.h cannot share a translation unit with linux/bpf.h.
#include "tools/fuzz/oracle/libpcap.hpp"

#include <pcap.h>

#include <vector>

namespace weir::fuzz {

Oracle libpcap_running(const classic::Filter& filter) {
    // Some compiled filters, such as "geneve or udp", read scratch words that libpcap leaves as they were on its stack.
    std::vector<bpf_insn> code;
    code.reserve(BPF_MEMWORDS + filter.size());
    for (uint32_t word = 0; word < BPF_MEMWORDS; ++word) code.push_back({BPF_ST, 0, 0, word});
    for (const auto& in : filter)
        code.push_back({in.code, static_cast<u_char>(in.jt), static_cast<u_char>(in.jf), in.k});
    return
        [code](const Packet& packet) { return bpf_filter(code.data(), packet.data, packet.length, packet.captured); };
}

}  // namespace weir::fuzz
