// What runs the packets: userland or the kernel, behind one interface.
#pragma once

#include "user/run/tally.hpp"
#include "vm/jit/instance.hpp"

namespace weir {

class Machine {
public:
    virtual ~Machine() = default;

    /// Counts each frame in `tally`. If `on_result` is set, it is called for each frame that runs, and both it and the
    /// options' sinks find exactly the frames before theirs counted.
    virtual void run(const Batch& frames, const uint64_t* times_ns, Tally& tally,
                     const Instance::ResultSink& on_result) = 0;
    /// Visits what a map that programs can change holds at the end of the run.
    virtual void read_map(MapIndex index, const Map::Visitor& visit) = 0;
};

/// Both run the first of `programs`, and the rest by tail calls. This one changes `maps`.
std::unique_ptr<Machine> userland_machine(std::vector<Verified> programs, std::shared_ptr<MapStore> maps,
                                          EngineKind kind, RunOptions options);
/// This one copies `maps`, and of the options uses only `on_event`. See `TestRun` for what it does to the thread.
std::unique_ptr<Machine> kernel_machine(std::span<const Verified> programs, const MapStore& maps,
                                        const std::string& licence, bool hardened, const RunOptions& options);

}  // namespace weir
