#include "user/host/custody/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/quantities.hpp"
#include "user/host/custody/budgets.hpp"
#include "user/host/visit/premises.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

constexpr const char* usual_store = "/var/lib/weir";

std::filesystem::path path_from(const Setting& setting, const std::filesystem::path& folder) {
    const std::string text = setting.text();
    if (text.empty() || text.find('\0') != text.npos) setting.fail(setting.key() + " is not a path");
    return folder / text;
}

std::filesystem::path store_from(const Setting& file, const std::filesystem::path& folder) {
    const auto store = file.find("store");
    return store ? path_from(*store, folder) : usual_store;
}

HostLimits limits_from(const Setting& table) {
    table.allow_only({"bundle", "queue", "share", "store", "arrivals", "visits", "cabinet", "message"});
    const auto read = [&](const char* key, uint64_t& limit, uint64_t (Setting::*number)() const, uint64_t most) {
        const auto setting = table.find(key);
        if (setting) limit = (*setting.*number)();
        if (setting && (limit == 0 || limit > most)) setting->fail(fmt::format("{} must be from 1 to {}", key, most));
    };
    HostLimits limits;
    read("bundle", limits.bundle, &Setting::size, HostLimits::largest_bundle);
    read("queue", limits.queue, &Setting::count, 1'000'000);
    limits.share = (limits.queue + 1) / 2;
    read("share", limits.share, &Setting::count, limits.queue);
    read("store", limits.store, &Setting::size, INT64_MAX);
    read("arrivals", limits.arrivals, &Setting::count, 1'000'000);
    read("visits", limits.visits, &Setting::count, 256);
    read("cabinet", limits.cabinet, &Setting::size, agent::max_bundle_size);
    read("message", limits.message, &Setting::size, 16 << 20);
    return limits;
}

/// Adds those above it too.
Donation& domain_named(HostSettings& settings, const std::string& name, const Setting& place) {
    constexpr size_t max_domains = 1024;
    for (std::string above = name; above != "/"; above = parent_domain(above)) {
        if (!agent::is_name(above.substr(above.rfind('/') + 1)) || above.starts_with('/') ||
            std::ranges::count(above, '/') >= DomainTree::max_depth)
            place.fail(fmt::format("\"{}\" cannot name a domain", name),
                       "write letters, digits, _ and -, with / after its parent's name");
        settings.domains.try_emplace(above);
    }
    if (settings.domains.size() > max_domains) place.fail(fmt::format("there are over {} domains", max_domains));
    return settings.domains.at(name);
}

void read_domains(const Setting& tables, HostSettings& settings) {
    for (const Setting& table : tables.members()) {
        table.allow_only({"instructions", "memory"});
        Donation& donation = domain_named(settings, table.key(), table);
        if (const auto instructions = table.find("instructions")) donation.instructions = instructions->count();
        if (const auto memory = table.find("memory")) donation.memory = memory->size();
    }
    try {
        const Budgets budgets(settings.domains);
    } catch (const Error& error) {
        tables.fail(error.what());
    }
}

/// Where there are budgets, a misspelt domain would escape them.
void check_is_declared(const Setting& domain, const Setting& tables) {
    const std::vector<Setting> declared = tables.members();
    Setting::Words names;
    for (const Setting& table : declared) names.push_back(table.key());
    const std::string name = domain.text();
    if (name != "/" && std::ranges::count(names, name) == 0)
        domain.fail(fmt::format("there is no [domains.{}]", toml_key(name)), suggestion(name, names));
}

Welcome read_welcome(const Setting& table, const Setting& file, const std::filesystem::path& folder,
                     const Setting::Words& other_keys, HostSettings& settings) {
    Welcome welcome = welcome_from(table, folder, other_keys);
    if (welcome.domain.empty()) welcome.domain = welcome.name;
    const auto domain = table.find("domain"), domains = file.find("domains");
    if (domain && domains) check_is_declared(*domain, *domains);
    domain_named(settings, welcome.domain, domain.value_or(table));
    return welcome;
}

void read_owners(const Setting& file, const std::filesystem::path& folder, HostSettings& settings) {
    if (const auto table = file.find("anonymous"))
        settings.anonymous = read_welcome(*table, file, folder, {}, settings);
    const auto tables = file.find("owners");
    for (const Setting& table : tables ? tables->members() : std::vector<Setting>()) {
        if (!agent::is_name(table.key()) || table.key() == "anonymous")
            table.fail(fmt::format("\"{}\" cannot name an owner", table.key()),
                       table.key() == "anonymous" ? "write [anonymous]" : "write letters, digits, _, . and -");
        const Welcome welcome = read_welcome(table, file, folder, {"key"}, settings);
        for (const Setting& key : agent::one_or_many(table.require("key")))
            if (const auto [other, is_new] = settings.owners.emplace(agent::public_key_from(key), welcome); !is_new)
                key.fail(fmt::format("that key is {}'s already", other->second.name), "a key has one policy");
    }
    if (settings.owners.empty() && !settings.anonymous)
        file.fail("it takes nobody's agents", "add [owners.NAME], with a key and a policy");
}

}  // namespace

const Welcome* HostSettings::welcome_for(const agent::PublicKey& owner) const {
    const auto found = owners.find(owner);
    return found != owners.end() ? &found->second : anonymous ? &*anonymous : nullptr;
}

HostSettings host_settings_from(const Setting& file, const std::filesystem::path& folder) {
    file.allow_only(
        {"name", "key", "roster", "carrier", "store", "traffic", "owners", "anonymous", "domains", "limits"});
    const Setting roster = file.require("roster");
    if (!roster.is_table())
        roster.fail("a roster needs the key that signs it", R"(write { file = "roster", signed_by = "weir:..." })");
    roster.allow_only({"file", "signed_by"});
    HostSettings settings{.name = agent::name_from(file.require("name")),
                          .key = path_from(file.require("key"), folder),
                          .roster = path_from(roster.require("file"), folder),
                          .store = store_from(file, folder),
                          .roster_signer = agent::public_key_from(roster.require("signed_by")),
                          .carrier = carrier_from(file.require("carrier"), folder)};
    if (const auto limits = file.find("limits")) settings.limits = limits_from(*limits);
    if (const auto domains = file.find("domains")) read_domains(*domains, settings);
    read_owners(file, folder, settings);
    // A host that is only a meeting place needs none.
    const bool has_meetings =
        std::ranges::any_of(settings.owners, [](const auto& owner) { return owner.second.meets; });
    if (file.find("traffic") || !has_meetings) settings.traffic = traffic_from(file.require("traffic"), folder);
    return settings;
}

HostSettings read_host_settings(const std::filesystem::path& path) {
    return host_settings_from(agent::read_settings(path), path.parent_path());
}

std::filesystem::path store_file_in(const std::filesystem::path& path) {
    const Setting file = agent::read_settings(path);
    file.require("name");
    return HostSettings{.store = store_from(file, path.parent_path())}.store_file();
}

}  // namespace weir::host
