// From all that an owner has heard of a journey to a judged and merged answer. docs/answers.md has the rules.
#pragma once

#include "user/agent/dossier.hpp"

namespace weir::agent {

struct Progress {
    bool is_settled = false;              ///< Every hand-over is accounted for, or it has expired: waiting is no use.
    std::vector<HostIndex> worth_asking;  ///< Those that seem to have the agent, and those that were called silent.
};

/// It is cheap enough to ask after each letter.
Progress progress_of(const Dossier& dossier, Time time = now());

struct Answer {
    bool is_complete = false;  ///< Every planned visit has a whole result that can be believed.
    bool is_intact = false;    ///< Nothing in the dossier is forged, altered or against the rules.
};

/// Without the owner's key it judges signatures and the chain only. Throws an `Error` if the key is another's, or if
/// what was sent is itself flawed. Nothing that a host has said makes it throw.
Answer answer_from(const Dossier& dossier, const SecretKey* owner, Time time = now());

struct Layout {
    bool by_host = false;  ///< Each host's own results too.
    size_t max_rows = 20;  ///< In each table. SIZE_MAX for all.
};

/// Each ends with a newline.
std::string as_text(const Answer& answer, const Layout& layout = {});
std::string as_json(const Answer& answer);

}  // namespace weir::agent
