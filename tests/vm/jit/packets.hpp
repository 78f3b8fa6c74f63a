#pragma once

#include <vector>

#include "tests/support/test.hpp"
#include "vm/classic/filter.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {

/// Generated traffic, with short and cut packets. A page that cannot be read follows each packet directly or, if
/// the batch is padded, follows its header window. So any read that an engine was not promised is a crash.
class GuardedPackets {
public:
    GuardedPackets(size_t count, bool padded);
    GuardedPackets(const GuardedPackets&) = delete;
    GuardedPackets& operator=(const GuardedPackets&) = delete;
    ~GuardedPackets();

    Batch batch() const { return {data_.data(), captured_.data(), length_.data(), data_.size(), padded_}; }

private:
    uint8_t* pages_;
    bool padded_;
    std::vector<const uint8_t*> data_;
    std::vector<uint32_t> captured_;
    std::vector<uint32_t> length_;
};

using Oracle = std::function<uint32_t(const Packet&)>;

/// libpcap's own interpreter.
Oracle libpcap_running(const classic::Filter& filter);

/// Runs generated traffic through an engine in padded and unpadded batches, and expects the oracle's verdicts.
/// Returns whether the verdicts were of more than one value.
bool expect_verdicts(const Verified& program, EngineKind kind, const Oracle& oracle, std::string_view what);

}  // namespace weir::test
