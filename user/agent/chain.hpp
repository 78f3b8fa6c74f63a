// Whether a trail is one that honest hosts could have made.
#pragma once

#include "user/agent/bundle.hpp"

namespace weir::agent {

/// The entries of one journey that have been found sound, from any number of its forks.
class Chain {
public:
    struct Fault {
        enum class Kind : uint8_t {
            forged,  ///< Not as its host signed it for this journey. It is evidence only against whoever passed it on.
            orphaned,  ///< Genuine, but an entry that it follows is not here.
            unlawful,  ///< Genuine, and it breaks the rules, which is evidence against its signer.
        };
        Kind kind;
        std::string cause;
    };

    /// It borrows the charter, and each entry that it accepts.
    Chain(const Signed<Charter>& charter, const JourneyId& journey) : charter_(charter), journey_(journey) {}

    /// Accepts it, unless it has a fault. Adding one again does nothing.
    std::optional<Fault> add(const Signed<Entry>& entry);
    /// Accepts a trail's entries as far as they are sound. Returns, in words, the first thing that is wrong with it, or
    /// with handing it over `to` a leg with that state.
    std::optional<std::string> add(const Trail& trail, const Leg& to, const SaltedState& state);
    /// Null if it has not been accepted.
    const Signed<Entry>* find(const Digest& digest) const;

private:
    using Parents = std::vector<const Signed<Entry>*>;

    // These are for an entry that has been accepted.
    /// The entry itself, or if it is a rerouting, the one whose state it passes on.
    const Signed<Entry>& source_of(const Signed<Entry>& entry) const;
    /// Whether the state that it passes on is one replica's vote.
    bool is_ballot(const Signed<Entry>& entry) const;

    std::optional<std::string> add_all(const Trail& trail);
    const char* broken_rule(const Signed<Entry>& entry, const Parents& parents) const;
    const char* broken_launch(const Entry& entry) const;
    const char* broken_rerouting(const Signed<Entry>& entry, const Parents& parents) const;
    const char* broken_arrival(const Entry& entry, const Parents& parents) const;
    const char* broken_departure(const Entry& entry, uint64_t currency) const;
    bool has_right_signer(const Signed<Entry>& entry) const;

    const Signed<Charter>& charter_;
    JourneyId journey_;
    std::map<Digest, const Signed<Entry>*> entries_;
};

/// The name of the host with that key, "the owner", or "a stranger".
std::string name_of(const Signed<Charter>& charter, const PublicKey& key);

/// The first thing that is wrong with a bundle's signatures, cargo, trail or state, in words. It needs no secret, and
/// does not ask who is trusted, or what time it is.
std::optional<std::string> flaw_in(const Bundle& bundle);

/// If a bundle with no flaw is one replica's vote, that replica's visit.
std::optional<Leg> ballot_of(const Bundle& bundle);

}  // namespace weir::agent
