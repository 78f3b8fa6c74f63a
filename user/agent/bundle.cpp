#include "user/agent/bundle.hpp"

#include <fmt/core.h>

#include "user/agent/limits.hpp"
#include "user/agent/route.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {

JourneyId journey_id(const Signed<Charter>& charter, const Nonce& nonce) {
    return hash("journey", encode(charter.digest(), nonce));
}

JourneyId Bundle::journey() const { return journey_id(charter, nonce); }

Bundle launch(Bundle packed, const SecretKey& owner, Time time) {
    Bundle bundle{std::move(packed.charter), std::move(packed.cargo), random_nonce(), {}, salted({})};
    const Digest state = bundle.state.digest();
    Entry entry{.journey = bundle.journey(),
                .outcome = Entry::Outcome::launched,
                .arrived = time,
                .left = time,
                .state_in = state,
                .state_out = state,
                .next = divide(bundle.charter->currency, legs_of_stage(bundle.charter.body, 0))};
    bundle.to = entry.next.front().to;
    bundle.trail.push_back({sign(std::move(entry), owner)});
    return bundle;
}

Bundle read_bundle(Bytes bytes, std::string_view place) {
    if (bytes.size() > max_bundle_size)
        throw Error(place, fmt::format("it is over the limit of {} bytes for an agent", max_bundle_size));
    return Bundle::format.read<Bundle>(bytes, place);
}

}  // namespace weir::agent
