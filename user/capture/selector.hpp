#pragma once

#include "user/capture/record.hpp"
#include "vm/program/packet.hpp"

namespace weir {

inline Packet packet_of(const Record& record) {
    return {record.bytes.data(), static_cast<uint32_t>(record.bytes.size()), record.length};
}

/// Says which of one link's packets are wanted. Any number of threads may use it at once.
class Selector {
public:
    virtual ~Selector() = default;

    /// Writes `batch.count` verdicts, of which 0 rejects.
    virtual void run(const Batch& batch, uint32_t* verdicts) const = 0;
};

}  // namespace weir
