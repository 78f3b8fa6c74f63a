// A carrier that is only a folder: one folder in it for each mailbox, and one file for each letter.
#pragma once

#include "user/host/carrier.hpp"

namespace weir::host {

/// Whoever may write to `folder` may send. Mailboxes take their permissions from it.
std::unique_ptr<Carrier> open_spool(const std::filesystem::path& folder, std::vector<Mailbox> mailboxes);

}  // namespace weir::host
