// SQLite, with C++ values going in and coming out.
#pragma once

#include <filesystem>
#include <memory>
#include <unordered_map>

#include "user/agent/wire.hpp"
#include "vm/base/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace weir::host {

/// The database itself is at fault, as on a full disk, and not what it was given.
struct StoreFailure : Error {
    using Error::Error;
};

/// Numbers, enumerations and times are integers, an empty optional is NULL, and any other record is its encoding.
/// Every failure is an `Error`. The SQL must be a literal, since its address finds the prepared statement.
class Database {
public:
    /// Rolls back unless it is committed.
    class Transaction {
    public:
        explicit Transaction(Database& database, bool writes = true);
        Transaction(const Transaction&) = delete;
        Transaction& operator=(const Transaction&) = delete;
        ~Transaction();

        void commit() { database_.run("COMMIT"); }

    private:
        Database& database_;
    };

    /// The file must be there, unless it is ":memory:".
    explicit Database(const std::filesystem::path& path);

    const std::string& name() const { return name_; }
    void run_script(const char* sql);

    /// Returns how many rows it changed.
    template <class... Values>
    size_t run(const char* sql, const Values&... values) {
        Cursor cursor(*this, sql, values...);
        cursor.advance();
        return changes();
    }

    /// `Row` is a tuple, or a record whose fields are the columns.
    template <class Row, class... Values>
    std::vector<Row> rows(const char* sql, const Values&... values) {
        std::vector<Row> all;
        for (Cursor cursor(*this, sql, values...); cursor.advance();) cursor.take_row(all.emplace_back());
        return all;
    }
    template <class Row, class... Values>
    std::optional<Row> row(const char* sql, const Values&... values) {
        std::vector<Row> all = rows<Row>(sql, values...);
        return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
    }

    template <class Value, class... Values>
    std::vector<Value> column(const char* sql, const Values&... values) {
        std::vector<Value> all;
        for (Cursor cursor(*this, sql, values...); cursor.advance();) cursor.take(all.emplace_back());
        return all;
    }
    /// Nothing, if there is no row or it is NULL.
    template <class Value, class... Values>
    std::optional<Value> value(const char* sql, const Values&... values) {
        auto all = column<std::optional<Value>>(sql, values...);
        return all.empty() ? std::nullopt : std::move(all.front());
    }
    /// The same, with 0 for nothing.
    template <class... Values>
    uint64_t number(const char* sql, const Values&... values) {
        return value<uint64_t>(sql, values...).value_or(0);
    }

private:
    class Cursor {
    public:
        template <class... Values>
        Cursor(Database& database, const char* sql, const Values&... values)
            : database_(database), statement_(database.prepared(sql), reset) {
            (put(values), ...);
        }

        bool advance();

        template <class Row>
        void take_row(Row& row) {
            if constexpr (agent::wire::is_a<Row, std::tuple>) {
                std::apply([&](auto&... fields) { (take(fields), ...); }, row);
            } else {
                auto fields = row.fields();
                take_row(fields);
            }
        }

        template <class Value>
        void take(Value& value) {
            if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
                value = static_cast<Value>(take_integer());
            } else if constexpr (std::same_as<Value, agent::Duration> || std::same_as<Value, agent::Time>) {
                value = Value(agent::Duration(take_integer()));
            } else if constexpr (agent::wire::ByteList<Value>) {
                const Bytes bytes = take_bytes();
                value.assign(bytes.begin(), bytes.end());
            } else if constexpr (agent::wire::is_a<Value, std::optional>) {
                if (!take_null()) take(value.emplace());
            } else {
                value = agent::decode<Value>(take_bytes(), database_.name_);
            }
        }

    private:
        template <class Value>
        void put(const Value& value) {
            if constexpr (std::integral<Value> || std::is_enum_v<Value>)
                put_integer(static_cast<int64_t>(value));
            else if constexpr (std::same_as<Value, agent::Duration>)
                put_integer(value.count());
            else if constexpr (std::same_as<Value, agent::Time>)
                put(value.time_since_epoch());
            else if constexpr (std::convertible_to<Value, std::string_view>)
                put_text(value);
            else if constexpr (std::same_as<Value, agent::Blob>)
                put_bytes(value);
            else if constexpr (agent::wire::is_a<Value, std::optional>)
                value ? put(*value) : void(++parameter_);
            else
                put_bytes(agent::encode(value));
        }

        static void reset(sqlite3_stmt* statement);
        void put_integer(int64_t number);
        void put_text(std::string_view text);
        void put_bytes(Bytes bytes);
        int64_t take_integer();
        Bytes take_bytes();
        bool take_null();

        Database& database_;
        std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement_;
        int parameter_ = 0;
        int column_ = 0;
    };

    sqlite3_stmt* prepared(const char* sql);
    size_t changes() const;
    void check(int status) const;

    std::string name_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
    std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace weir::host
