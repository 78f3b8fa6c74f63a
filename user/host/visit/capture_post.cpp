#include <fcntl.h>

#include "user/agent/images.hpp"
#include "user/host/visit/post.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

class CapturePost final : public Post {
public:
    CapturePost(const Worker& worker, const Maps& maps, const Traffic& traffic, BeginStay terms)
        : worker_(worker), maps_(maps) {
        const Descriptor capture(open(traffic.target.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (!capture) throw system_error("the capture " + traffic.offer.name);
        worker.ask(std::move(terms), std::array{capture.get()});
    }

    Sighting watch(Clock::duration time) override {
        return worker_.ask(WatchCapture{std::chrono::ceil<agent::Duration>(time)});
    }

    std::optional<Sighting> leave() override { return std::nullopt; }

    State read(const MapSet& maps) override {
        State answer = worker_.ask(ReadMaps{maps});
        State state;
        for (const MapIndex index : maps) agent::entries_for(maps_[index], state[index] = std::move(answer[index]));
        return state;
    }

    void add(MapIndex map, const MapImage& entries) override { worker_.ask(AddEntries{map, entries}); }

private:
    const Worker& worker_;
    const Maps& maps_;
};

}  // namespace

std::unique_ptr<Post> capture_post(const Worker& worker, const Maps& maps, const Traffic& traffic, BeginStay terms) {
    return std::make_unique<CapturePost>(worker, maps, traffic, std::move(terms));
}

}  // namespace weir::host::visiting
