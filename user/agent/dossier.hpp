// All that an owner has heard of one journey. Nothing in it has been judged: it is the evidence.
#pragma once

#include "user/agent/bundle.hpp"
#include "user/agent/limits.hpp"

namespace weir::agent {

/// A host's word about a journey, outside its trail.
struct Statement {
    static constexpr std::string_view purpose = "statement";

    enum class Kind : uint8_t {
        rejects,     ///< It would not take a bundle at all, for the reason in `text`.
        never_seen,  ///< This and the rest answer the owner's question.
        waiting,
        running,
        passed_on,
        last = passed_on
    };

    JourneyId journey{};
    Kind kind = Kind::rejects;
    Time time;
    Time up_since;
    std::optional<PublicKey> sender;  ///< Of the bundle that it rejects.
    std::string text;
    /// Who asked, or whom the rejected letter named as the owner. Any host can ask about a journey, or send in its
    /// name.
    PublicKey owner;
    bool is_for_flaw = false;  ///< The rejection is of something that no honest host would have sent.
    WEIR_FIELDS(journey, kind, time, up_since, sender, text, owner, is_for_flaw)

    void check(const wire::Reader& reader) const {
        reader.require(text.size() <= max_reason_size, "a reason is too long");
    }
    /// Whether a rejection speaks against whoever sent the bundle, on a journey with that owner.
    bool blames_sender(const PublicKey& true_owner) const { return is_for_flaw || owner != true_owner; }
};

/// A bundle as it came home, without what the owner already has.
struct Homecoming {
    PublicKey sender;  ///< Who signed the letter that brought it.
    Time time;
    bool has_own_cargo = true;  ///< Whether its programs were those that were sent.
    Trail trail;
    SaltedState state;
    WEIR_FIELDS(sender, time, has_own_cargo, trail, state)
};

struct Dossier {
    static constexpr Format format{"WEIRHOME", "a returned agent"};

    Bundle sent;  ///< As it was launched.
    std::vector<Homecoming> homecomings;
    /// From each host, one for every entry that it signed, reroutings included. The owner's own are here too.
    std::vector<Link> receipts;
    std::vector<Signed<Statement>> statements;
    bool is_cancelled = false;
    WEIR_FIELDS(sent, homecomings, receipts, statements, is_cancelled)
};

}  // namespace weir::agent
