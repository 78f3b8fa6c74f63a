// The protocol moves in steps. Each is given the time, is one transaction, and says what is to be done once that holds.
#pragma once

#include <functional>

#include "user/host/custody/letter.hpp"
#include "user/host/custody/store.hpp"
#include "user/host/visit.hpp"

namespace weir::host {

/// Losing one is always safe, since whatever matters is sent again.
struct Outgoing {
    PublicKey from, to;
    Digest id{};  ///< For the carrier.
    /// It is put off, so that a bundle for a thousand clones is in memory once.
    std::function<Letter::Content()> content;

    Blob sealed(const Store& store) const { return seal_letter({to, content()}, store.key(from)); }
};

/// A line of the log. Its texts may be a stranger's.
struct LogEvent {
    using Details = std::vector<std::pair<std::string_view, std::variant<std::string, uint64_t>>>;

    std::string_view what;
    std::optional<JourneyId> journey;
    Details details;
};

/// Names an agent that a host has taken in.
using HoldingId = int64_t;

/// What a `VisitOrder` borrows.
struct VisitStart {
    HoldingId id;
    agent::Bundle bundle;
    Welcome welcome;
    uint64_t currency;
    uint64_t allowance;
    Blob checkpoint;
};

struct Effects {
    std::vector<Outgoing> letters;
    std::vector<VisitStart> starts;
    std::vector<std::pair<HoldingId, Recall::Reason>> stops;
    std::vector<LogEvent> events;
    bool wants_examination = false;  ///< The letter was a new `Transfer`, and there is room for it.
};

/// An id for a letter that has to arrive even if its like already has.
inline Digest fresh_id() { return agent::hash("fresh", agent::random_nonce()); }

struct Step {
    /// A step that has more to do than this leaves the rest to the next.
    static constexpr size_t max_rows = 32;
    static constexpr size_t max_bytes = 16 << 20;
    /// For what `attempt` could not do.
    static constexpr Duration retry_interval = std::chrono::minutes(1);

    Store& store;
    Time now;
    Effects effects;
    size_t bytes_read = 0;

    bool is_full() const { return bytes_read >= max_bytes; }

    /// Does a part that concerns one agent or one letter, which must not be able to hold up the rest. If that throws
    /// anything but a `StoreFailure`, it is undone and logged, and this returns false.
    bool attempt(const std::optional<JourneyId>& journey, const std::function<void()>& part);

    void send(const PublicKey& from, const PublicKey& to, Letter::Content content, const Digest& id = fresh_id()) {
        effects.letters.push_back({from, to, id, [content = std::move(content)] { return content; }});
    }
    void answer(const SignedLetter& letter, Letter::Content content) {
        send(letter->recipient, letter.signer, std::move(content));
    }
    void log(std::string_view what, std::optional<JourneyId> journey, LogEvent::Details details = {}) {
        effects.events.push_back({what, journey, std::move(details)});
    }
};

/// If it throws, nothing has changed.
Effects take_step(Store& store, Time now, const std::function<void(Step&)>& body);

}  // namespace weir::host
