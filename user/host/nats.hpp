// A carrier for a fleet: NATS JetStream.
#pragma once

#include "user/host/carrier.hpp"

namespace weir::host {

/// Letters go to `weir.mail.KEY` in the work queue WEIR_MAIL, and notices to `weir.notice.KEY` in WEIR_NOTICES. Either
/// stream is made if it is missing. Throws an `Error` if one of the settings' files cannot be used.
std::unique_ptr<Carrier> open_nats(const CarrierSettings& settings, std::vector<Mailbox> mailboxes);

}  // namespace weir::host
