// A host's TOML file. docs/hosts.md describes each key.
#pragma once

#include "user/agent/limits.hpp"
#include "user/domain/tree.hpp"
#include "user/host/carrier.hpp"
#include "user/host/visit.hpp"

namespace weir::host {

struct HostLimits {
    /// It leaves room for the entries of hosts that only pass a bundle on.
    static constexpr uint64_t largest_bundle = agent::max_bundle_size - (2 << 20);

    uint64_t bundle = largest_bundle;
    uint64_t queue = 4096;  ///< Agents that have come and have not been passed on.
    uint64_t share = 2048;  ///< Of those, one owner's.
    uint64_t store = uint64_t{4} << 30;
    uint64_t arrivals = 2000;  ///< In a second, from one sender.
    uint64_t visits = 16;      ///< At once, and as many again that have come to meet one of those.
    uint64_t cabinet = 16 << 20;
    uint64_t message = 1 << 20;
};

struct HostSettings {
    std::string name;
    std::filesystem::path key, roster, store;
    agent::PublicKey roster_signer;
    CarrierSettings carrier;
    std::vector<Traffic> traffic;
    std::map<agent::PublicKey, Welcome> owners;
    std::optional<Welcome> anonymous;
    /// By name, so a parent comes before its children. It has "/", and each that is named or is above one.
    std::map<std::string, Donation> domains{{"/", {DomainTree::unlimited, DomainTree::unlimited}}};
    HostLimits limits;

    /// Null if that key's agents are not taken.
    const Welcome* welcome_for(const agent::PublicKey& owner) const;
    std::filesystem::path store_file() const { return store / "host.db"; }
};

/// These throw an `Error` that names the line. Paths count from the file's folder.
HostSettings read_host_settings(const std::filesystem::path& path);
HostSettings host_settings_from(const Setting& file, const std::filesystem::path& folder);
/// Reads no more of the file than says where the store is.
std::filesystem::path store_file_in(const std::filesystem::path& path);

}  // namespace weir::host
