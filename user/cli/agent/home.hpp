// Where an owner's things are: one folder, its optional fleet.toml, and the flags that override them.
#pragma once

#include "user/agent/key_file.hpp"
#include "user/agent/roster.hpp"
#include "user/host/carrier.hpp"
#include "user/policy/setting.hpp"

namespace CLI {
class App;
}

namespace weir::cli {

class Home {
public:
    /// What a command uses. A set of these is their bits together.
    enum Part : uint8_t { with_key = 1, with_roster = 2, with_carrier = 4 };

    /// Adds --home, and --key, --roster and --carrier for those parts. `app` borrows this.
    void add_options(CLI::App& app, unsigned parts = with_key | with_roster | with_carrier);

    std::filesystem::path folder() const;
    /// The same, having made it, for its owner alone, if it was not there.
    std::filesystem::path made_folder() const;
    std::filesystem::path key_path() const;
    std::filesystem::path roster_path() const;

    // These throw an `Error` that says how to make what is missing.
    agent::Keys keys() const;
    /// It must be signed by `roster_signer`, or else by the owner's own.
    agent::Signed<agent::Roster> roster() const;
    host::CarrierSettings carrier() const;

    /// Who must have signed the roster, if --signed-by or fleet.toml says.
    std::optional<agent::PublicKey> roster_signer() const;
    bool names_key() const { return !key_.empty(); }
    bool names_roster() const { return !roster_.empty(); }

private:
    std::optional<Setting> fleet_setting(std::string_view key) const;

    std::string folder_, key_, roster_, signer_, carrier_;
};

}  // namespace weir::cli
