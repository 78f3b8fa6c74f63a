#include "user/agent/roster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/files.hpp"
#include "user/agent/quantities.hpp"
#include "vm/base/error.hpp"
#include "vm/base/spelling.hpp"

namespace weir::agent {
namespace {

bool has_held(const Roster::Host& host, const PublicKey& key) {
    return host.key == key || std::ranges::count(host.former, key) != 0;
}

void require_name(const std::string& name) {
    if (!is_name(name)) throw Error('"' + name + '"', "that cannot be a name", name_remedy);
}

void require_unused(const Roster& roster, const PublicKey& key) {
    constexpr std::string_view remedy = "make a new one with weir-agent key";
    if (roster.has_revoked(key)) throw Error(key.text(), "that key has been revoked", remedy);
    if (const auto holder = roster.holder_of(key))
        throw Error(key.text(), fmt::format("{} has that key, or once had", *holder), remedy);
}

}  // namespace

void Roster::check(const wire::Reader& reader) const {
    reader.require(hosts.size() <= max_hosts, "there are too many hosts");
    std::set<PublicKey> keys;
    const auto is_fresh = [&](const PublicKey& key) { return !has_revoked(key) && keys.insert(key).second; };
    for (const auto& [name, host] : hosts) {
        reader.require(is_name(name) && std::ranges::all_of(host.labels, is_name), "a name is not one");
        reader.require(is_fresh(host.key) && std::ranges::all_of(host.former, is_fresh),
                       "a host's key is revoked, or is listed twice");
    }
}

bool Roster::vouches_for(const Destination& host) const {
    const auto found = hosts.find(host.name);
    return found != hosts.end() && has_held(found->second, host.key);
}

std::optional<std::string> Roster::holder_of(const PublicKey& key) const {
    for (const auto& [name, host] : hosts)
        if (has_held(host, key)) return name;
    return std::nullopt;
}

const Roster::Host& Roster::host_named(const std::string& name) const {
    if (const auto found = hosts.find(name); found != hosts.end()) return found->second;
    const auto* meant = likely_meant(name, hosts, &decltype(hosts)::value_type::first);
    throw Error(name, "the roster has no such host",
                meant ? fmt::format("did you mean {}?", meant->first) : "weir-agent roster show lists them");
}

void Roster::add(const std::string& name, const PublicKey& key, std::set<std::string> labels) {
    require_name(name);
    std::ranges::for_each(labels, require_name);
    if (hosts.contains(name))
        throw Error(name, "the roster has that host already", "change it with roster rotate, or roster label");
    if (hosts.size() == max_hosts) throw Error(name, fmt::format("a roster holds at most {} hosts", max_hosts));
    require_unused(*this, key);
    hosts[name] = {key, std::move(labels)};
}

void Roster::relabel(const std::string& name, std::set<std::string> labels) {
    host_named(name);
    std::ranges::for_each(labels, require_name);
    hosts[name].labels = std::move(labels);
}

void Roster::rotate(const std::string& name, const PublicKey& key) {
    host_named(name);
    require_unused(*this, key);
    Host& host = hosts[name];
    host.former.insert(host.former.begin(), std::exchange(host.key, key));
}

void Roster::revoke(const PublicKey& key) {
    revoked.insert(key);
    const std::optional<std::string> name = holder_of(key);
    if (!name) return;
    // Whoever stole a key file has the keys before that one too.
    Host& host = hosts[*name];
    const auto first = host.key == key ? host.former.begin() : std::ranges::find(host.former, key);
    revoked.insert(first, host.former.end());
    host.former.erase(first, host.former.end());
    if (host.key == key) hosts.erase(*name);
}

void Roster::remove(const std::string& name) {
    host_named(name);
    hosts.erase(name);
}

Signed<Roster> issue(Roster roster, const SecretKey& key, Time time) {
    ++roster.serial;
    roster.issued = time;
    return sign(std::move(roster), key);
}

Signed<Roster> parse_roster(Bytes bytes, std::string_view place, const std::optional<PublicKey>& signer) {
    auto roster = Roster::format.read<Signed<Roster>>(bytes, place);
    if (!roster.is_genuine()) throw Error(place, "it has been altered since it was signed", "fetch a fresh copy");
    if (signer && roster.signer != *signer)
        throw Error(place, fmt::format("it is signed by {}, and not by {}", roster.signer.text(), signer->text()),
                    "fetch your fleet's roster, or correct signed_by");
    return roster;
}

Signed<Roster> read_roster(const std::filesystem::path& path, const std::optional<PublicKey>& signer) {
    return parse_roster(read_whole(path, Roster::max_size), path.string(), signer);
}

void write_roster(const std::filesystem::path& path, const Signed<Roster>& roster) {
    const Blob bytes = Roster::format.write(roster);
    // One that no host could read must not replace one that they can.
    parse_roster(bytes, path.string(), std::nullopt);
    replace_whole(path, bytes);
}

}  // namespace weir::agent
