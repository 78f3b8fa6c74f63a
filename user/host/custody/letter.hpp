// What hosts and owners say to each other. A letter is signed by its sender, and then sealed to its recipient.
#pragma once

#include "user/agent/dossier.hpp"

namespace weir::host {

using agent::Blob;
using agent::Digest;
using agent::Duration;
using agent::JourneyId;
using agent::PublicKey;
using agent::Time;

/// Names one hand-over of one entry.
using Ticket = Digest;
Ticket ticket_for(const Digest& entry, const agent::Leg& to);

/// Hands an agent over. What it says beside the bundle lets a bundle that cannot be read be rejected by name.
struct Transfer {
    Ticket ticket{};
    Time asked;  ///< The reply repeats it, so that an old one cannot be played back as a sign of life.
    JourneyId journey{};
    PublicKey owner;
    Blob bundle;
    WEIR_FIELDS(ticket, asked, journey, owner, bundle)
};

/// A rear guard asks what became of a hand-over.
struct Query {
    Ticket ticket{};
    Time asked;
    WEIR_FIELDS(ticket, asked)
};

struct Reply {
    enum class Status : uint8_t {
        unknown,
        busy,  ///< Try later.
        rejected,
        holding,
        homeward,   ///< All that is left is for the owner to acknowledge it.
        passed_on,  ///< Its next hosts have it, so the guard's copy can go.
        last = passed_on
    };

    Ticket ticket{};
    Time asked;
    Status status = Status::unknown;
    std::optional<agent::Signed<agent::Statement>> rejection;
    WEIR_FIELDS(ticket, asked, status, rejection)
};

/// An owner asks for a `Statement`, and for whatever is waiting to come home.
struct Inquiry {
    JourneyId journey{};
    WEIR_FIELDS(journey)
};

struct Cancellation {
    JourneyId journey{};
    Time expires;
    WEIR_FIELDS(journey, expires)
};

/// From an agent to its journey's agents on another host.
struct AgentMessage {
    JourneyId journey{};
    PublicKey owner;
    Time expires;
    agent::Nonce nonce{};
    Blob body;
    WEIR_FIELDS(journey, owner, expires, nonce, body)
};

/// Acknowledges a receipt, a rejection, a cancellation or a message.
struct Thanks {
    Digest letter{};
    WEIR_FIELDS(letter)
};

struct Letter {
    static constexpr std::string_view purpose = "letter";
    static constexpr agent::Format format{"WEIRLTTR", "a letter"};

    /// A `Link` is a receipt.
    using Content = std::variant<Transfer, Query, Reply, agent::Link, agent::Signed<agent::Statement>, Inquiry,
                                 Cancellation, AgentMessage, Thanks>;

    PublicKey recipient;
    Content content;
    WEIR_FIELDS(recipient, content)
};

using SignedLetter = agent::Signed<Letter>;

Blob seal_letter(Letter letter, const agent::SecretKey& sender);
/// Nothing, unless it is whole, genuine, and both sealed and addressed to one of `keys`.
std::optional<SignedLetter> open_letter(Bytes sealed, std::span<const agent::SecretKey> keys);

}  // namespace weir::host
