// An owner's desk, with a clock and a carrier. Whichever journey is asked about, it reads all mail and guards them all.
#pragma once

#include "user/host/carrier.hpp"
#include "user/host/custody/desk.hpp"

namespace weir::host {

/// What one host has to say, as far as the owner can tell.
struct HostNews {
    enum class Kind : uint8_t { silent, busy, rejected, taken, never_seen, waiting, running, passed_on, cancelled };

    std::string host;
    Kind kind = Kind::silent;
    std::string cause;  ///< Of a rejection. It is a stranger's text.
};

class Office {
public:
    /// Each key file has a store of its own in `folder`.
    Office(const std::filesystem::path& folder, const agent::Keys& keys, const CarrierSettings& carrier);

    Desk& desk() { return desk_; }
    /// Why the carrier could not be used, if it failed the last time. Nothing is lost by that.
    const std::optional<std::string>& trouble() const { return trouble_; }

    // Each of these returns as soon as it has what it waits for.

    /// Tells of the first hosts, and of any that it has gone to in their place.
    std::vector<HostNews> send(const agent::Bundle& launched, Duration wait);
    /// Waits for the journey to settle, and then briefly for the word of hosts that have been silent.
    agent::Dossier collect(const JourneyId& journey, Duration wait);
    std::vector<HostNews> where(const JourneyId& journey, Duration wait);
    std::vector<HostNews> cancel(const JourneyId& journey, Duration wait);

private:
    bool use_carrier(const std::function<void()>& action);
    void deliver(const Effects& effects);
    /// Returns whether any letter came, or was due.
    bool serve_once(Duration wait);
    void serve_until(Time deadline, const std::function<bool()>& is_done);
    /// Reads the mail that is there, and does what is due. It soon leaves a backlog, once it `has_enough`.
    void catch_up(const std::function<bool()>& has_enough);
    /// Returns what was said in reply.
    std::map<PublicKey, agent::Statement> ask(OpenDossier& open, const std::vector<agent::HostIndex>& hosts,
                                              Duration wait);

    std::vector<agent::SecretKey> keys_;  ///< Every former one too, since results can come home long after expiry.
    Store store_;
    Desk desk_{store_};
    std::unique_ptr<Carrier> carrier_;
    std::optional<std::string> trouble_;
};

}  // namespace weir::host
