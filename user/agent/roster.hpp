// A fleet's hosts, with their keys and labels, as its administrator has signed them.
#pragma once

#include <filesystem>

#include "user/agent/charter.hpp"

namespace weir::agent {

struct Roster {
    static constexpr std::string_view purpose = "roster";
    static constexpr Format format{"WEIRROST", "a roster"};
    static constexpr size_t max_size = 16 << 20;
    static constexpr size_t max_hosts = 16384;

    struct Host {
        PublicKey key;
        std::set<std::string> labels;
        std::vector<PublicKey> former;  ///< From the latest back. Journeys that were packed earlier still name them.
        WEIR_FIELDS(key, labels, former)
    };

    uint64_t serial = 0;  ///< It rises with each change, so a host that remembers the highest can refuse an old copy.
    Time issued;
    std::map<std::string, Host> hosts;
    std::set<PublicKey> revoked;  ///< Hosts' keys and owners'. No host above has one.
    WEIR_FIELDS(serial, issued, hosts, revoked)

    void check(const wire::Reader& reader) const;

    bool has_revoked(const PublicKey& key) const { return revoked.contains(key); }
    /// Whether that host is here, and has or once had that key, unrevoked.
    bool vouches_for(const Destination& host) const;
    /// The name of the host that has or once had it, unrevoked.
    std::optional<std::string> holder_of(const PublicKey& key) const;

    // These throw an `Error` that says why not, and then change nothing.
    void add(const std::string& name, const PublicKey& key, std::set<std::string> labels = {});
    void relabel(const std::string& name, std::set<std::string> labels);
    void rotate(const std::string& name, const PublicKey& key);
    /// The keys that its host had before it go too, and so does the host if it is the current one.
    void revoke(const PublicKey& key);
    void remove(const std::string& name);
    const Host& host_named(const std::string& name) const;
};

/// Signs it under the next serial.
Signed<Roster> issue(Roster roster, const SecretKey& key, Time time = now());

/// These throw an `Error` unless its signature is genuine and, if there is a `signer`, is by that key.
Signed<Roster> parse_roster(Bytes bytes, std::string_view place, const std::optional<PublicKey>& signer);
Signed<Roster> read_roster(const std::filesystem::path& path, const std::optional<PublicKey>& signer);
/// A reader sees either the old file or the new.
void write_roster(const std::filesystem::path& path, const Signed<Roster>& roster);

}  // namespace weir::agent
