// The privileged part of a visit: admitting programs by a worker's proofs, and putting them at a hook.
#pragma once

#include <deque>
#include <mutex>

#include "user/host/visit/post.hpp"

namespace weir::host::visiting {

/// Any number of threads may use it at once.
class Loader {
public:
    struct Programs {
        agent::Digest terms;  ///< Of all that admission depends on.
        Clearance clearance;
        Outline outline;
        std::string licence;
        std::string section;
    };
    using Shared = std::shared_ptr<const Programs>;

    /// Null unless they have been admitted lately.
    Shared find(const agent::Digest& terms);
    /// It only replays `proofs`, and never searches. Throws an `Error` if they do not hold.
    Shared admit(const agent::Digest& terms, const agent::Cargo& cargo, const agent::Charter& charter,
                 const Policy& granted, Bytes proofs);

    /// They are live when this returns. The post borrows the bundle and the recall.
    std::unique_ptr<Post> attach(const Shared& programs, const agent::Bundle& bundle, const Traffic& traffic,
                                 const BeginStay& terms, const Recall& recall);

private:
    std::mutex turn_;
    std::deque<Shared> recent_;
};

}  // namespace weir::host::visiting
