// DPDK's JIT, as a peer. Only dpdk.cpp sees DPDK's headers, which need compiler flags of their own.
#pragma once

#include <memory>

#include "tools/bench/libpcap.hpp"

struct rte_bpf;

namespace weir::bench {

const char* dpdk_version();

/// One mbuf for each packet of a batch, pointing at its bytes.
class Mbufs {
public:
    explicit Mbufs(const Batch& batch);
    ~Mbufs();

private:
    friend class DpdkFilter;
    struct Mbuf;

    std::vector<Mbuf> mbufs_;
};

class DpdkFilter {
public:
    explicit DpdkFilter(const bpf_program& program);

    /// False if DPDK refused the filter, or has no JIT for this CPU.
    bool compiled() const { return entry_ != nullptr; }
    /// Calls the generated code directly, once for each packet.
    void run(Mbufs& packets, uint32_t* verdicts) const;

private:
    std::unique_ptr<rte_bpf, void (*)(rte_bpf*)> loaded_;
    uint64_t (*entry_)(void*) = nullptr;
};

}  // namespace weir::bench
