// The rear guard. Whoever hands an agent over keeps a copy until the next host has passed it on, asks after it, and
// routes round a host that rejects it, stays silent, or keeps it too long.
#pragma once

#include "user/host/custody/step.hpp"

namespace weir::host::guard {

/// Sends a copy to each hand-over of the last entry, which is signed by one of the store's keys.
void hand_over(Step& step, HoldingId holding, agent::Bundle bundle);
/// Returns the holding that the reply was about, if it was to one of this guard's questions.
std::optional<HoldingId> hear(Step& step, const PublicKey& sender, const Reply& reply);
void ask_due(Step& step);

/// The journey is to go no further, so a copy that no host has taken goes home.
void recall(Step& step, const JourneyId& journey);
/// The owner has asked, so it is there now.
void prompt(Step& step, const JourneyId& journey, const PublicKey& owner);
/// After a time in which this side could not listen, which is not held against anyone. All mail is sent again.
void resume(Step& step);

/// What to tell the guard before this one: `holding`, `homeward` or `passed_on`.
Reply::Status status_of(Store& store, HoldingId holding);

}  // namespace weir::host::guard
