// What a host posts for anyone to read, so that an owner can tell beforehand whether it would take an agent.
#pragma once

#include "user/host/custody/trust.hpp"

namespace weir::host {

struct Notice {
    static constexpr std::string_view purpose = "notice";
    static constexpr agent::Format format{"WEIRNOTE", "a host's notice"};

    agent::Time posted;
    uint32_t cpus = 0;
    uint64_t max_bundle = 0;
    std::vector<Offer> offers;
    std::map<agent::PublicKey, Blob> welcomes;  ///< Each is sealed to its owner. It is empty if the key is revoked.
    std::optional<Welcome> anonymous;
    WEIR_FIELDS(posted, cpus, max_bundle, offers, welcomes, anonymous)
};

Notice notice_for(const HostSettings& settings, const agent::Roster& roster, agent::Time now);

struct Forecast {
    enum class Kind : uint8_t { takes, refuses, unknown };

    std::string host;
    Kind kind = Kind::takes;
    agent::Objection objection;  ///< Unless it takes it.
};

/// For each host that the agent may go to.
std::vector<Forecast> forecast(const agent::Bundle& bundle, const agent::SecretKey& owner, Carrier& carrier);

}  // namespace weir::host
