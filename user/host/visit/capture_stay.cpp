#include "user/host/visit/capture_stay.hpp"

#include "user/agent/images.hpp"
#include "user/host/visit/channel.hpp"
#include "vm/base/error.hpp"
#include "vm/runtime/frame.hpp"

namespace weir::host::visiting {
namespace {

/// Between two looks at the clock and the bill.
constexpr size_t packets_in_a_batch = 1024;

}  // namespace

CaptureStay::CaptureStay(const Clearance& clearance, const BeginStay& terms, uint64_t seed)
    : oversight_(clearance.oversight),
      streams_(terms.streams),
      to_pass_over_(terms.packets_before),
      max_packets_(terms.max_packets),
      maps_(agent::maps_holding(clearance.maps(), terms.maps)),
      instance_(clearance.programs, maps_, fastest_engine(),
                {.seed = seed + terms.packets_before,
                 .on_event =
                     [this](const MapSpec& spec, Bytes event) {
                         const auto index = static_cast<MapIndex>(&spec - maps_->specs().data());
                         if (streams_.contains(index)) seen_.events.add(index, event);
                     }}),
      verdicts_(packets_in_a_batch) {
    agent::set_allowance(*maps_, *oversight_.ledger, terms.allowance);
    capture_.contents().owner->filter_with([](const PacketOrigin& origin) {
        Frames::rebuilds(origin.link.type, "the capture");
        return nullptr;
    });
}

bool CaptureStay::find_packets() try {
    while (waiting_.empty()) {
        Chunk* const chunk = chunks_.next();
        if (!chunk) return false;
        waiting_ = chunk->all_records();
        const size_t passed_over = std::min<uint64_t>(to_pass_over_, waiting_.size());
        waiting_ = waiting_.subspan(passed_over);
        to_pass_over_ -= passed_over;
    }
    return true;
} catch (const Error& damage) {
    seen_.fault = damage.what();
    return false;
}

void CaptureStay::run_batch() {
    const auto records = waiting_.first(std::min({waiting_.size(), packets_in_a_batch, max_packets_ - seen_.packets}));
    waiting_ = waiting_.subspan(records.size());
    const Batch batch = frames_.convert(records);
    instance_.run(0, batch, frames_.times_ns(), verdicts_.data());
    seen_.packets += records.size();
    for (const Record& record : records) seen_.bytes += record.length;
    for (size_t i = 0; i < batch.count; ++i) seen_.runts += batch.captured[i] < ether::header_size;
}

Sighting CaptureStay::watch(agent::Duration time) {
    const Clock::time_point end = Clock::now() + time;
    const auto is_turned_away = [&] { return load<Account>(map(*oversight_.ledger).values()).skipped != 0; };
    do {
        seen_.is_over = seen_.packets == max_packets_ || is_turned_away() || !find_packets();
        if (!seen_.is_over) run_batch();
    } while (!seen_.is_over && Clock::now() < end);
    seen_.take(accounts());
    Events events = std::exchange(seen_.events, {});
    Sighting sighting = seen_;
    sighting.events = std::move(events);
    return sighting;
}

}  // namespace weir::host::visiting
