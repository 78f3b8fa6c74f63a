#include "user/cli/agent/home.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "user/agent/quantities.hpp"
#include "user/cli/arguments.hpp"

namespace weir::cli {
namespace {

std::filesystem::path path_in_environment(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

void require_file(const std::filesystem::path& path, std::string_view what, std::string_view remedy) {
    if (access(path.c_str(), F_OK) != 0 && errno == ENOENT)
        throw Error(path.string(), fmt::format("there is no {}", what), remedy);
}

}  // namespace

void Home::add_options(CLI::App& app, unsigned parts) {
    const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
        // An empty word is most likely a variable that was never set, so it must not mean the default.
        app.add_option(flag, value, help)->type_name(type)->check([](const std::string& word) {
            return std::string(word.empty() ? "it is empty" : "");
        });
    };
    add("--home", folder_, "DIR", "the folder of your key, roster and journeys (else $WEIR_HOME, else ~/.config/weir)");
    if (parts & with_key) add("--key", key_, "FILE", "a secret key, in place of that folder's");
    if (parts & with_roster) {
        add("--roster", roster_, "FILE", "a roster, in place of that folder's");
        add("--signed-by", signer_, "KEY", "the public key that must have signed the roster, if it is not yours");
    }
    if (parts & with_carrier) add("--carrier", carrier_, "ADDRESS", "a spool's folder, or NATS URLs joined by commas");
}

std::filesystem::path Home::folder() const {
    if (!folder_.empty()) return folder_;
    if (auto stated = path_in_environment("WEIR_HOME"); !stated.empty()) return stated;
    const std::filesystem::path home = path_in_environment("HOME");
    if (home.empty()) throw Error("$HOME", "it is not set", "give --home, or set WEIR_HOME");
    return home / ".config/weir";
}

std::filesystem::path Home::made_folder() const {
    const std::filesystem::path path = folder();
    std::error_code failure;
    if (create_directories(path, failure)) permissions(path, std::filesystem::perms::owner_all, failure);
    if (failure) throw system_error(path.string(), failure.value());
    return path;
}

std::optional<Setting> Home::fleet_setting(std::string_view key) const {
    const std::filesystem::path path = folder() / "fleet.toml";
    if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
    const Setting fleet = agent::read_settings(path);
    fleet.allow_only({"carrier", "roster"});
    if (const auto roster = fleet.find("roster"); roster && !roster->is_text())
        roster->allow_only({"file", "signed_by"});
    return fleet.find(key);
}

std::filesystem::path Home::key_path() const { return names_key() ? std::filesystem::path(key_) : folder() / "key"; }

std::filesystem::path Home::roster_path() const {
    if (names_roster()) return roster_;
    std::optional<Setting> stated = fleet_setting("roster");
    if (stated && stated->is_table()) stated = stated->find("file");
    return folder() / (stated ? stated->text() : "roster");
}

std::optional<agent::PublicKey> Home::roster_signer() const {
    if (!signer_.empty()) return agent::public_key_from(signer_, "--signed-by");
    const auto roster = fleet_setting("roster");
    const auto stated = roster && roster->is_table() ? roster->find("signed_by") : std::nullopt;
    return stated ? std::optional(agent::public_key_from(*stated)) : std::nullopt;
}

agent::Keys Home::keys() const {
    require_file(key_path(), "key", "make one with weir-agent key");
    return agent::read_key(key_path());
}

agent::Signed<agent::Roster> Home::roster() const {
    const std::filesystem::path path = roster_path();
    require_file(path, "roster", "copy your fleet's there, or start one with weir-agent roster add");
    const std::optional<agent::PublicKey> signer = roster_signer();
    auto roster = agent::read_roster(path, signer);
    if (!signer && !keys().find(roster.signer))
        throw Error(path.string(), fmt::format("it is signed by {}, which is not your key", roster.signer.text()),
                    fmt::format("if that is your fleet's, put roster.signed_by = \"KEY\" in {}",
                                (folder() / "fleet.toml").string()));
    return roster;
}

host::CarrierSettings Home::carrier() const {
    const auto stated = fleet_setting("carrier");
    if (carrier_.empty())
        return stated ? host::carrier_from(*stated, folder()) : host::CarrierSettings{folder() / "spool"};
    return host::carrier_from(Setting::parse("carrier = " + toml_string(carrier_), "--carrier").require("carrier"), {});
}

}  // namespace weir::cli
