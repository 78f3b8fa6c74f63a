// Letters that are kept, and sent again at longer and longer intervals, until their recipient gives thanks.
#pragma once

#include "user/host/custody/step.hpp"

namespace weir::host::outbox {

enum class Kind : uint8_t { receipt, rejection, cancellation, message };

/// So that a letter which is played back again and again draws few copies.
constexpr Duration least_between_prompts = std::chrono::seconds(1);

struct Mail {
    Kind kind;
    JourneyId journey;
    PublicKey from;
    Letter letter;
    Time until;
};

/// One that is there already is left as it is.
void post(Step& step, Mail mail);
/// Sends a host's signed entry to the owner.
void post_receipt(Step& step, const agent::Signed<agent::Charter>& charter, agent::Link receipt);

/// For the recipient, once the letter is safe.
void thank(Step& step, const SignedLetter& letter);
void hear(Step& step, const PublicKey& sender, const Thanks& thanks);

void resend_due(Step& step);
/// The recipient has asked, so it is there now.
void prompt(Step& step, const JourneyId& journey, const PublicKey& recipient);

/// How long to wait after that many tries, for someone who may be away for days.
Duration back_off(uint32_t tries);

}  // namespace weir::host::outbox
