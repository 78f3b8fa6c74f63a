// In a worker: an agent's programs running over the capture that is its standard input.
#pragma once

#include "user/capture/capture_file.hpp"
#include "user/host/visit/requests.hpp"
#include "user/run/frames.hpp"
#include "vm/jit/instance.hpp"

namespace weir::host::visiting {

class CaptureStay {
public:
    /// It borrows the clearance.
    CaptureStay(const Clearance& clearance, const BeginStay& terms, uint64_t seed);

    /// Runs packets for about that long, and at least one batch of them.
    Sighting watch(agent::Duration time);
    Map& map(MapIndex index) { return *maps_->at(index); }

private:
    void run_batch();
    /// False at the capture's end.
    bool find_packets();
    Accounts accounts() {
        return oversight_.accounts_in({map(*oversight_.ledger).values(), map(*oversight_.ledger).spec().value_size});
    }

    const Oversight& oversight_;
    MapSet streams_;
    uint64_t to_pass_over_;
    uint64_t max_packets_;
    Sighting seen_;

    Input input_{"-"};
    Stop never_;
    CaptureFile capture_{input_, never_};
    ChunkedStream chunks_ = capture_.chunks({});
    std::span<const Record> waiting_;
    Frames frames_{capture_.contents().first_link()};

    std::shared_ptr<MapStore> maps_;
    Instance instance_;
    std::vector<uint32_t> verdicts_;
};

}  // namespace weir::host::visiting
