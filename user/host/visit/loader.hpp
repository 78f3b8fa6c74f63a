// The privileged part of a visit: admitting programs by a worker's proofs, and putting them at a hook.
#pragma once

#include <future>
#include <list>
#include <mutex>

#include "user/host/visit/post.hpp"

namespace weir {
class Attachment;
}

namespace weir::host::visiting {

struct KernelPrograms {
    Clearance clearance;
    Outline outline;
    std::string licence;
    std::string section;
};

/// It only replays `proofs`, and never searches. Throws an `Error` if they do not hold, or if one is still to be begun
/// at the deadline.
KernelPrograms admit_by_proofs(const agent::Cargo& cargo, const agent::Charter& charter, const Policy& granted,
                               Bytes proofs, Clock::time_point deadline);

/// Any number of threads may use it at once.
class Loader {
public:
    /// They are live when this returns. The post borrows the loader, the bundle and the recall.
    std::unique_ptr<Post> attach(std::shared_ptr<const KernelPrograms> programs, const agent::Bundle& bundle,
                                 const Traffic& traffic, const BeginStay& terms, const Recall& recall);
    /// The kernel takes many milliseconds to let go of a hook, and the agent need not wait for that. The loader's own
    /// end does.
    void remove_later(std::unique_ptr<Attachment> stopped);

private:
    std::mutex turn_;
    std::list<std::future<void>> removals_;
};

}  // namespace weir::host::visiting
