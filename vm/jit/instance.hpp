// Runs an object's programs over Ethernet frames, with their maps and helpers.
#pragma once

#include "vm/jit/engine.hpp"
#include "vm/runtime/map.hpp"
#include "vm/runtime/options.hpp"

namespace weir {

/// For one thread at a time, as its maps are. Atomic instructions and spin locks therefore cost nothing.
class Instance {
public:
    struct Result {
        uint32_t verdict = 0;
        /// As the program left it. These are the caller's own bytes, or else are valid until the next frame runs.
        Bytes frame;
        uint32_t length = 0;  ///< On the wire: `frame`, and whatever the capture had cut off.
    };
    using ResultSink = std::function<void(size_t index, const Result& result)>;

    /// The programs must have been verified for `maps->specs()`. Each is compiled when it is first needed, and every
    /// kind but the interpreter means the scalar JIT. A tail call to a program that is not among them is an `Error`.
    Instance(std::vector<Verified> programs, std::shared_ptr<MapStore> maps, EngineKind kind = fastest_engine(),
             RunOptions options = {});
    ~Instance();

    const std::vector<Verified>& programs() const;
    /// Does now whatever the first run of `programs()[program]` would have to.
    void compile(size_t program);

    /// Runs `programs()[program]`. The caller's bytes are never changed, and `frame.metadata` is ignored. A frame
    /// with no whole Ethernet header reaches no hook, so it gets the neutral verdict.
    Result run(size_t program, const Packet& frame, uint64_t time_ns = 0);
    /// Writes `batch.count` verdicts. Without `times_ns`, the clock reads 0.
    void run(size_t program, const Batch& batch, const uint64_t* times_ns, uint32_t* verdicts,
             const ResultSink& on_result = {});

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weir
