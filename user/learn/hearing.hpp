// Whether a trait that the examples share is the incident's, or a coincidence.
#pragma once

#include "user/learn/evidence.hpp"
#include "user/learn/traits.hpp"

namespace weir::learn {

struct Hearing {
    Test trait;
    Evidence evidence;
    Standing standing;
    /// In bits, how unlikely it is that examples which were picked regardless of the trait would all have it.
    double surprise = 0;

    Hearing(const Test& test, Jury& jury, const Indices& examples);

    /// It names a protocol, a host, a port or the like.
    bool is_identity() const { return trait.is_exact() && !trait.negated && trait.field->price <= price::plain; }
    bool is_upheld() const;
    /// It is upheld, and more than narrowly.
    bool is_certain() const;
    /// Of two that are upheld, the stronger turns away fewer of the incident's own packets along with the others.
    double strength() const;
};

}  // namespace weir::learn
