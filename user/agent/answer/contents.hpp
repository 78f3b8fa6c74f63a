// Results, as the reports of `weir run` have them, so that both print alike.
#pragma once

#include "user/agent/answer/answer.hpp"
#include "user/run/report.hpp"

namespace weir::agent::answering {

// These borrow the answer's cargo, and require well-formed findings.
/// Without the maps that are only for events or assertions.
std::vector<MapContents> contents_of(const Answer& answer, const State& state);
/// The first `most` of one map's.
std::vector<Event> events_of(const Answer& answer, uint32_t map, const std::vector<Blob>& events,
                             size_t most = SIZE_MAX);

}  // namespace weir::agent::answering
