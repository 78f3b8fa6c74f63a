// Where an agent stands to watch packets: over a capture in its worker, or at a hook of the kernel.
#pragma once

#include "user/host/visit.hpp"
#include "user/host/visit/worker.hpp"

namespace weir::host::visiting {

/// Its functions throw an `Error` if the stay cannot go on.
class Post {
public:
    virtual ~Post() = default;

    /// Lets packets run for at most about that long. It returns sooner if there is news.
    virtual Sighting watch(Clock::duration time) = 0;
    /// No packet runs afterwards, and the maps can still be read. Returns what is new, if anything can be.
    virtual std::optional<Sighting> leave() = 0;

    /// It may leave out a queue or a stack, until `leave`.
    virtual State read(const MapSet& maps) = 0;
    virtual void add(MapIndex map, const MapImage& entries) = 0;
};

/// It borrows the worker, which has admitted the agent for a capture, and the maps.
std::unique_ptr<Post> capture_post(const Worker& worker, const Maps& maps, const Traffic& traffic, BeginStay terms);

}  // namespace weir::host::visiting
