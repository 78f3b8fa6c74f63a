#include "user/host/custody/database.hpp"

#include <sqlite3.h>

#include "vm/base/error.hpp"

namespace weir::host {

Database::Transaction::Transaction(Database& database, bool writes) : database_(database) {
    database_.run(writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

Database::Transaction::~Transaction() {
    sqlite3* handle = database_.handle_.get();
    if (!sqlite3_get_autocommit(handle)) sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

Database::Database(const std::filesystem::path& path) : name_(path), handle_(nullptr, sqlite3_close) {
    constexpr int busy_milliseconds = 30'000;
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    check(status);
    sqlite3_busy_timeout(handle, busy_milliseconds);
}

void Database::run_script(const char* sql) { check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr)); }

sqlite3_stmt* Database::prepared(const char* sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    statements_.try_emplace(sql, statement, sqlite3_finalize);
    return statement;
}

size_t Database::changes() const { return sqlite3_changes(handle_.get()); }

void Database::check(int status) const {
    if (status == SQLITE_OK) return;
    if (status == SQLITE_CONSTRAINT || status == SQLITE_TOOBIG) throw Error(name_, sqlite3_errmsg(handle_.get()));
    throw StoreFailure(name_, sqlite3_errmsg(handle_.get()), status == SQLITE_FULL ? "make room on its disk" : "");
}

void Database::Cursor::reset(sqlite3_stmt* statement) {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

bool Database::Cursor::advance() {
    column_ = 0;
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
    return status == SQLITE_ROW;
}

void Database::Cursor::put_integer(int64_t number) {
    database_.check(sqlite3_bind_int64(statement_.get(), ++parameter_, number));
}

// A null pointer would be bound as NULL.
void Database::Cursor::put_text(std::string_view text) {
    database_.check(sqlite3_bind_text64(statement_.get(), ++parameter_, text.empty() ? "" : text.data(), text.size(),
                                        SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Cursor::put_bytes(Bytes bytes) {
    const void* data = bytes.empty() ? static_cast<const void*>("") : bytes.data();
    database_.check(sqlite3_bind_blob64(statement_.get(), ++parameter_, data, bytes.size(), SQLITE_TRANSIENT));
}

int64_t Database::Cursor::take_integer() { return sqlite3_column_int64(statement_.get(), column_++); }

Bytes Database::Cursor::take_bytes() {
    const auto* data = static_cast<const uint8_t*>(sqlite3_column_blob(statement_.get(), column_));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column_++))};
}

bool Database::Cursor::take_null() {
    const bool is_null = sqlite3_column_type(statement_.get(), column_) == SQLITE_NULL;
    column_ += is_null;
    return is_null;
}

}  // namespace weir::host
