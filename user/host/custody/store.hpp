// All that a host, or an owner's desk, must not forget. Nothing that an agent holds is in it unencrypted.
#pragma once

#include "user/agent/bundle.hpp"
#include "user/agent/key_file.hpp"
#include "user/host/custody/database.hpp"

namespace weir::host {

/// How long after a journey expires its rows are kept, and what is for its owner is still sent.
constexpr std::chrono::days kept_after_expiry{30};

/// A store without its key, as an operator's commands see it. Throws an `Error` if it is of another version.
Database open_records(const std::filesystem::path& path);

class Store : public Database {
public:
    using ParcelId = int64_t;

    /// Makes it, for this user alone, if it is not there. Throws an `Error` if it is another key's.
    Store(const std::filesystem::path& path, agent::Keys keys);

    const agent::Keys& keys() const { return keys_; }
    /// Throws an `Error` if the key file no longer has it.
    const agent::SecretKey& key(const agent::PublicKey& key) const;

    /// A parcel is what is large or private. It goes when the last row that names it does. Until then it counts
    /// against a share of the store, which by default is that of the journey's owner.
    ParcelId wrap(const agent::JourneyId& journey, Bytes plain, const std::optional<std::string>& account = {});
    /// These give nothing if the disk has damaged it.
    std::optional<agent::Blob> unwrap(const agent::JourneyId& journey, ParcelId parcel);
    std::optional<agent::Bundle> unwrap_bundle(const agent::JourneyId& journey, ParcelId parcel);

    template <class Value>
    void remember(std::string_view name, const Value& fact) {
        run("INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2", name, fact);
    }
    uint64_t bytes_used();

private:
    agent::Keys keys_;
};

template <class Value>
std::optional<Value> fact_in(Database& records, std::string_view name) {
    return records.value<Value>("SELECT value FROM facts WHERE name = ?", name);
}

}  // namespace weir::host
