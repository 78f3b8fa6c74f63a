// What a host's operator sees and does. It goes through the store, so it needs no key, and no host to be running.
#pragma once

#include "user/domain/bill.hpp"
#include "user/host/custody/step.hpp"

namespace weir::host {

/// Makes the store's folder, for this user alone. Throws an `Error` if another host has the store.
Descriptor lock_store(const std::filesystem::path& store_file);

/// One line of JSON, in ASCII.
std::string log_line(const LogEvent& event, Time time = agent::now());

struct HostStatus {
    struct Guest {
        JourneyId journey{};
        std::string name, owner, domain, state;
        Time arrived;
        uint64_t spent = 0;
        WEIR_FIELDS(journey, name, owner, domain, state, arrived, spent)
    };

    std::string name;
    bool is_running = false;
    std::vector<Guest> agents;
    uint64_t copies = 0;   ///< That it keeps as a rear guard.
    uint64_t letters = 0;  ///< That wait for thanks.
    Bill bill;
};

HostStatus status_of(const std::filesystem::path& store_file);
std::string as_text(const HostStatus& status, size_t max_rows);
std::string as_json(const HostStatus& status);

/// Returns the journey, or nothing if no agent that is here has that name or an id that starts so. Throws an `Error` if
/// several have.
std::optional<JourneyId> evict(const std::filesystem::path& store_file, const std::string& which);

}  // namespace weir::host
