#include "tools/bench/dpdk.hpp"

#include <rte_bpf.h>
#include <rte_malloc.h>
#include <rte_version.h>

#include <cstdlib>

// rte_bpf_convert takes one block from DPDK's heap, which exists only once the whole of DPDK has started: drivers
// loaded, threads pinned, files made in /run. The JIT needs none of that, so the block comes from the C heap instead.
[[gnu::visibility("default")]] void* rte_zmalloc(const char*, size_t size, unsigned) { return std::calloc(1, size); }

namespace weir::bench {

const char* dpdk_version() { return rte_version(); }

struct Mbufs::Mbuf : rte_mbuf {};

Mbufs::Mbufs(const Batch& batch) : mbufs_(batch.count) {
    for (size_t i = 0; i < batch.count; ++i) {
        rte_mbuf& mbuf = mbufs_[i];
        mbuf.buf_addr = const_cast<uint8_t*>(batch.data[i]);
        mbuf.buf_len = mbuf.data_len = batch.captured[i];
        mbuf.pkt_len = batch.captured[i];
        mbuf.nb_segs = 1;
    }
}

Mbufs::~Mbufs() = default;

DpdkFilter::DpdkFilter(const bpf_program& program) : loaded_(nullptr, rte_bpf_destroy) {
    const std::unique_ptr<rte_bpf_prm, void (*)(void*)> converted(rte_bpf_convert(&program), std::free);
    if (converted) loaded_.reset(rte_bpf_load(converted.get()));
    if (rte_bpf_jit jit{}; loaded_ && rte_bpf_get_jit(loaded_.get(), &jit) == 0) entry_ = jit.func;
}

void DpdkFilter::run(Mbufs& packets, uint32_t* verdicts) const {
    for (const auto entry = entry_; rte_mbuf & mbuf : packets.mbufs_) *verdicts++ = entry(&mbuf);
}

}  // namespace weir::bench
