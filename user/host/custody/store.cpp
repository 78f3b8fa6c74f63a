#include "user/host/custody/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "user/capture/descriptor.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

constexpr uint64_t store_version = 1;

// Times are milliseconds. The struct that reads a table explains its columns.
constexpr const char* schema = R"(
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE parcels (id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT, size INT, encrypted BLOB);
CREATE TABLE journeys (id BLOB UNIQUE, name TEXT, owner BLOB, account TEXT, expires INT, spent INT DEFAULT 0,
    parcel INT);
CREATE INDEX journeys_by_expiry ON journeys (expires);
CREATE TABLE cancellations (journey BLOB, owner BLOB, until INT, PRIMARY KEY (owner, journey)) WITHOUT ROWID;

CREATE TABLE guards (ticket BLOB UNIQUE, holding INT, journey BLOB, leg BLOB, parcel INT, sender BLOB, recipient BLOB,
    is_home INT, patience INT, since INT, deadline INT, until INT, due INT, asked INT, heard INT DEFAULT 0,
    status INT DEFAULT 0, unanswered INT DEFAULT 1, silence INT DEFAULT 0, is_recalled INT DEFAULT 0);
CREATE INDEX guards_by_due ON guards (due);
CREATE INDEX guards_by_journey ON guards (journey);
CREATE INDEX guards_by_holding ON guards (holding);
CREATE INDEX guards_by_parcel ON guards (parcel);
CREATE TABLE standbys (journey BLOB, leg BLOB, PRIMARY KEY (journey, leg)) WITHOUT ROWID;
CREATE TABLE outbox (id BLOB UNIQUE, journey BLOB, kind INT, sender BLOB, recipient BLOB, size INT, parcel INT,
    until INT, due INT, asked INT, tries INT DEFAULT 1);
CREATE INDEX outbox_by_due ON outbox (due);
CREATE INDEX outbox_by_journey ON outbox (journey);
CREATE INDEX outbox_by_kind ON outbox (kind);

CREATE TABLE holdings (id INTEGER PRIMARY KEY AUTOINCREMENT, journey BLOB, leg BLOB, account TEXT, parents BLOB,
    currency INT, memory INT, size INT, parcel INT, arrived INT, vote INT, voter INT, state TEXT, due INT,
    is_visit INT DEFAULT 0, recall TEXT DEFAULT '', domain TEXT, allowance INT DEFAULT 0, spent INT DEFAULT 0,
    checkpoint INT, saved INT, gaps BLOB DEFAULT x'00', crashes INT DEFAULT 0);
CREATE INDEX holdings_by_leg ON holdings (journey, leg);
CREATE INDEX holdings_by_state ON holdings (state, account, id, size);
CREATE INDEX holdings_by_due ON holdings (due);
CREATE TABLE arrivals (ticket BLOB PRIMARY KEY, holding INT REFERENCES holdings ON DELETE CASCADE, sender BLOB,
    recipient BLOB) WITHOUT ROWID;
CREATE INDEX arrivals_by_holding ON arrivals (holding);
CREATE TABLE claims (holding INT REFERENCES holdings ON DELETE CASCADE, is_meeting INT, place TEXT,
    PRIMARY KEY (holding, is_meeting, place)) WITHOUT ROWID;
CREATE INDEX claims_by_place ON claims (is_meeting, place);
-- A journey runs once at a time, which keeps it under its ceiling. So does whatever writes one cabinet, or changes
-- would be lost. And so do those that have been at two crashes, so that the innocent are told from the guilty.
CREATE VIEW startable AS SELECT id, account FROM holdings AS own
    WHERE state = 'waiting' AND recall = '' AND NOT EXISTS (
        SELECT 1 FROM holdings AS other INDEXED BY holdings_by_state WHERE other.state = 'running' AND (
            other.journey = own.journey OR min(other.crashes, own.crashes) >= 2 OR EXISTS (
                SELECT 1 FROM claims AS mine CROSS JOIN claims AS theirs USING (is_meeting, place)
                WHERE mine.holding = own.id AND theirs.holding = other.id AND NOT is_meeting)));
CREATE TABLE bills (domain TEXT PRIMARY KEY, spent INT) WITHOUT ROWID;
CREATE TABLE cabinets (name TEXT PRIMARY KEY, encrypted BLOB);
CREATE TABLE messages (id BLOB UNIQUE, journey BLOB, sender BLOB, account TEXT, size INT, parcel INT, until INT,
    is_taken INT DEFAULT 0);
CREATE INDEX messages_by_journey ON messages (journey) WHERE parcel IS NOT NULL;
CREATE INDEX messages_by_sender ON messages (sender, account, size) WHERE parcel IS NOT NULL;

CREATE TABLE evidence (number INTEGER PRIMARY KEY AUTOINCREMENT, journey BLOB, sender BLOB, id BLOB, time INT, size INT,
    parcel INT, UNIQUE (journey, sender, id));

-- What each owner has in the store, much of which outlasts the queue. A holding's rows are reckoned at 512 bytes.
CREATE TABLE shares (account TEXT PRIMARY KEY, bytes INT) WITHOUT ROWID;
CREATE TRIGGER parcel_counted AFTER INSERT ON parcels WHEN new.account IS NOT NULL BEGIN
    INSERT INTO shares VALUES (new.account, new.size) ON CONFLICT DO UPDATE SET bytes = bytes + new.size; END;
CREATE TRIGGER parcel_discounted AFTER DELETE ON parcels
    BEGIN UPDATE shares SET bytes = bytes - old.size WHERE account = old.account; END;
CREATE TRIGGER holding_counted AFTER INSERT ON holdings
    BEGIN INSERT INTO shares VALUES (new.account, 512) ON CONFLICT DO UPDATE SET bytes = bytes + 512; END;
CREATE TRIGGER holding_discounted AFTER DELETE ON holdings
    BEGIN UPDATE shares SET bytes = bytes - 512 WHERE account = old.account; END;

CREATE TRIGGER guard_gone AFTER DELETE ON guards WHEN NOT EXISTS (SELECT 1 FROM guards WHERE parcel = old.parcel)
    BEGIN DELETE FROM parcels WHERE id = old.parcel; END;
)";

constexpr std::pair<std::string_view, std::string_view> parcel_columns[] = {
    {"journeys", "parcel"},     {"outbox", "parcel"},   {"holdings", "parcel"},
    {"holdings", "checkpoint"}, {"messages", "parcel"}, {"evidence", "parcel"}};

constexpr const char* parcel_triggers = R"(
CREATE TRIGGER {0}_{1}_gone AFTER DELETE ON {0} BEGIN DELETE FROM parcels WHERE id = old.{1}; END;
CREATE TRIGGER {0}_{1}_changed AFTER UPDATE OF {1} ON {0} WHEN old.{1} IS NOT new.{1}
    BEGIN DELETE FROM parcels WHERE id = old.{1}; END;)";

/// SQLite gives its other files this one's mode.
std::filesystem::path made_private(std::filesystem::path path) {
    if (path != ":memory:" && mknod(path.c_str(), S_IFREG | 0600, 0) != 0 && errno != EEXIST)
        throw system_error(path.string());
    return path;
}

void check_store_version(Database& database) {
    if (const uint64_t found = database.number("PRAGMA user_version"); found != store_version)
        throw Error(database.name(),
                    fmt::format("it is a store of version {}, and this weir reads version {}", found, store_version),
                    found > store_version ? "upgrade weir" : "");
    database.run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216");
    database.run_script("PRAGMA temp_store = MEMORY");  // Savepoints would otherwise spill into files.
}

void lay_out(Store& store) {
    // SQLite does not wait for another process that is changing the journal's mode.
    const Descriptor folder(open(std::filesystem::absolute(store.name()).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    flock(folder.get(), LOCK_EX);
    if (store.number("PRAGMA user_version") != 0) return;
    store.run_script("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    Database::Transaction transaction(store);
    store.run_script(schema);
    for (const auto& [table, column] : parcel_columns)
        store.run_script(fmt::format(parcel_triggers, table, column).c_str());
    store.remember("key", store.keys().current.public_key());
    store.run_script(fmt::format("PRAGMA user_version = {}", store_version).c_str());
    transaction.commit();
}

}  // namespace

Database open_records(const std::filesystem::path& path) {
    Database records(path);
    check_store_version(records);
    return records;
}

Store::Store(const std::filesystem::path& path, agent::Keys keys)
    : Database(made_private(path)), keys_(std::move(keys)) {
    lay_out(*this);
    check_store_version(*this);
    const auto last_key = fact_in<agent::PublicKey>(*this, "key").value_or(agent::PublicKey{});
    if (!keys_.find(last_key))
        throw Error(name(), "it belongs to the key " + last_key.text(), "use that key's file, or another store");
    if (last_key != keys_.current.public_key()) remember("key", keys_.current.public_key());
}

const agent::SecretKey& Store::key(const agent::PublicKey& key) const {
    const agent::SecretKey* found = keys_.find(key);
    if (!found) throw Error(name(), "it needs the key " + key.text(), "restore the key's file");
    return *found;
}

Store::ParcelId Store::wrap(const agent::JourneyId& journey, Bytes plain, const std::optional<std::string>& account) {
    return number(
        "INSERT INTO parcels (account, size, encrypted)"
        " VALUES (coalesce(?, (SELECT account FROM journeys WHERE id = ?)), ?, ?) RETURNING id",
        account, journey, plain.size(), keys_.encrypt(plain, journey));
}

std::optional<agent::Blob> Store::unwrap(const agent::JourneyId& journey, ParcelId parcel) {
    const auto encrypted = value<agent::Blob>("SELECT encrypted FROM parcels WHERE id = ?", parcel);
    return encrypted ? keys_.decrypt(*encrypted, journey) : std::nullopt;
}

std::optional<agent::Bundle> Store::unwrap_bundle(const agent::JourneyId& journey, ParcelId parcel) {
    const auto plain = unwrap(journey, parcel);
    if (!plain) return std::nullopt;
    return agent::decode_own<agent::Bundle>(agent::Bundle::format.body_of(*plain, name()), name());
}

uint64_t Store::bytes_used() {
    return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) * number("PRAGMA page_size");
}

}  // namespace weir::host
