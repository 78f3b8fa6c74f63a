// A program that copies a whole header to its stack may read only a field or two of it. The rest, such as a checksum,
// need no guard.
#pragma once

#include "vm/rewrite/editor.hpp"

namespace weir {

class NeededBytes {
public:
    explicit NeededBytes(const Original& original);

    /// Of the `size` bytes that the packet read at `pc` copies, the stretches that may be read later.
    std::vector<Extent> of_read(Pc pc, int64_t size) const;
    /// The bytes of its function's stack that may be read after the store at `pc`.
    const Stack::ByteSet& after_store(Pc pc) const { return after_.at(pc); }

private:
    using ByteSet = Stack::ByteSet;

    void step_back(Pc pc, ByteSet& needed) const;

    Original original_;
    std::vector<ByteSet> read_by_callees_;  ///< For each function.
    std::map<Pc, ByteSet> after_;
};

}  // namespace weir
