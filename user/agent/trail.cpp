#include "user/agent/trail.hpp"

#include <algorithm>

#include "user/agent/limits.hpp"

namespace weir::agent {

const Handover* Entry::handover_to(const Leg& to) const {
    const auto found = std::ranges::find(next, to, &Handover::to);
    return found == next.end() ? nullptr : &*found;
}

void Entry::check(const wire::Reader& reader) const {
    reader.require(gaps.size() <= max_gaps && parents.size() <= max_hosts && next.size() <= max_hosts,
                   "an entry lists more than any can");
}

}  // namespace weir::agent
