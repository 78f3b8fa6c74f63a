// The one encoding of all that agents' hosts send, sign or store. A value has exactly one, so it can be hashed.
//
// A number is LEB128, at its shortest. A list or a text is its count and then its items, an optional is a list of at
// most one, a variant is its index and then its value, and a record is its fields in order.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "vm/base/bytes.hpp"

/// Makes a struct a record. The list is the format: changing it needs a new version.
#define WEIR_FIELDS(...)                            \
    auto fields() { return std::tie(__VA_ARGS__); } \
    auto fields() const { return std::tie(__VA_ARGS__); }

namespace weir::agent {

using Blob = std::vector<uint8_t>;
using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

inline Time now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
inline uint64_t milliseconds_of(Time time) { return time.time_since_epoch().count(); }

/// Specialise it, with a static `fields(auto&)`, for a struct that knows nothing of this encoding.
template <class Record>
struct Foreign {
    static auto fields(auto& record) { return record.fields(); }
};

namespace wire {

template <class Type, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class Type>
concept ByteArray = std::same_as<Type, std::array<uint8_t, sizeof(Type)>>;
template <class Type>
concept ByteList = std::same_as<Type, Blob> || std::same_as<Type, std::string>;

class Writer {
public:
    template <class Value>
    void put(const Value& value) {
        if constexpr (std::unsigned_integral<Value> || std::is_enum_v<Value>) {
            put_number(static_cast<uint64_t>(value));
        } else if constexpr (std::same_as<Value, Duration>) {
            put_number(std::max(value.count(), Duration::rep{0}));
        } else if constexpr (std::same_as<Value, Time>) {
            put(value.time_since_epoch());
        } else if constexpr (ByteArray<Value> || ByteList<Value>) {
            if (ByteList<Value>) put_number(value.size());
            put_bytes({reinterpret_cast<const uint8_t*>(value.data()), value.size()});
        } else if constexpr (is_a<Value, std::optional>) {
            put(value.has_value());
            if (value) put(*value);
        } else if constexpr (is_a<Value, std::variant>) {
            put_number(value.index());
            std::visit([&](const auto& chosen) { put(chosen); }, value);
        } else if constexpr (is_a<Value, std::tuple> || is_a<Value, std::pair>) {
            std::apply([&](const auto&... fields) { (put(fields), ...); }, value);
        } else if constexpr (requires { value.size(), *value.begin(); }) {
            put_number(value.size());
            for (const auto& item : value) put(item);
        } else {
            put(Foreign<Value>::fields(value));
        }
    }

    void put_bytes(Bytes bytes);
    Blob finish() { return std::move(bytes_); }

private:
    void put_number(uint64_t number);

    Blob bytes_;
};

class Reader {
public:
    /// It borrows both. Lists and texts may take `memory` bytes between them.
    Reader(Bytes bytes, std::string_view place, size_t memory);

    /// An enumeration names its highest value `last`. A record with a `check(const Reader&)` has it called.
    template <class Value>
    void take(Value& value) {
        if constexpr (std::unsigned_integral<Value>) {
            value = static_cast<Value>(take_number(std::numeric_limits<Value>::max()));
        } else if constexpr (std::is_enum_v<Value>) {
            value = static_cast<Value>(take_number(static_cast<uint64_t>(Value::last)));
        } else if constexpr (std::same_as<Value, Duration> || std::same_as<Value, Time>) {
            value = Value(Duration(take_number(max_milliseconds)));
        } else if constexpr (ByteArray<Value>) {
            value = load<Value>(take_bytes(value.size()).data());
        } else if constexpr (ByteList<Value>) {
            const Bytes bytes = take_bytes(take_count(1));
            value.assign(bytes.begin(), bytes.end());
        } else if constexpr (is_a<Value, std::optional>) {
            if (take_number(1)) take(value.emplace(typename Value::value_type{}));
        } else if constexpr (is_a<Value, std::variant>) {
            take_alternative(value, take_number(std::variant_size_v<Value> - 1));
        } else if constexpr (is_a<Value, std::tuple> || is_a<Value, std::pair>) {
            std::apply([&](auto&... fields) { (take(fields), ...); }, value);
        } else if constexpr (is_a<Value, std::vector>) {
            value.resize(take_count(sizeof value[0]));
            for (auto& item : value) take(item);
        } else if constexpr (is_a<Value, std::set>) {
            take_in_order<typename Value::key_type>(value);
        } else if constexpr (is_a<Value, std::map>) {
            take_in_order<std::pair<typename Value::key_type, typename Value::mapped_type>>(value);
        } else {
            auto fields = Foreign<Value>::fields(value);
            take(fields);
            if constexpr (requires { value.check(*this); }) value.check(*this);
        }
    }

    /// Throws an `Error` with the place and the offset, unless `holds`.
    void require(bool holds, std::string_view cause) const;
    void finish() const { require(rest_.empty(), "something follows its end"); }
    size_t memory_left() const { return memory_left_; }

private:
    /// A few can be added, and then counted in nanoseconds, without overflow. It is the year 2109.
    static constexpr uint64_t max_milliseconds = uint64_t{1} << 42;

    uint64_t take_number(uint64_t limit);
    size_t take_count(size_t memory_for_each);
    Bytes take_bytes(size_t count);

    template <size_t index = 0, class... Alternatives>
    void take_alternative(std::variant<Alternatives...>& value, size_t chosen) {
        if (index == chosen) return take(value.template emplace<index>());
        if constexpr (index + 1 < sizeof...(Alternatives)) take_alternative<index + 1>(value, chosen);
    }

    template <class Item, class Sorted>
    void take_in_order(Sorted& sorted) {
        constexpr size_t node_overhead = 48;
        sorted.clear();
        for (size_t left = take_count(sizeof(Item) + node_overhead); left > 0; --left) {
            Item item{};
            take(item);
            auto [place, is_new] = sorted.insert(std::move(item));
            require(is_new && ++place == sorted.end(), "a set is out of order");
        }
    }

    Bytes rest_;
    size_t size_;
    size_t memory_left_;
    std::string_view place_;
};

}  // namespace wire

template <class... Values>
Blob encode(const Values&... values) {
    wire::Writer writer;
    (writer.put(values), ...);
    return writer.finish();
}

template <class Value>
Value decode_within(size_t memory, Bytes bytes, std::string_view place) {
    wire::Reader reader(bytes, place, memory);
    Value value{};
    reader.take(value);
    reader.finish();
    return value;
}

/// Safe on a stranger's bytes: it takes at most twice their size and 8 MiB. Throws an `Error` that names `place`.
template <class Value>
Value decode(Bytes bytes, std::string_view place) {
    return decode_within<Value>(2 * bytes.size() + (8 << 20), bytes, place);
}

/// For what was once in memory here, and has been stored since. Part of a value can be over the limit that the whole
/// was within, and whoever sent it could otherwise leave a record that can never be read.
template <class Value>
Value decode_own(Bytes bytes, std::string_view place) {
    return decode_within<Value>(SIZE_MAX, bytes, place);
}

/// What its lists and texts will take, once it is decoded.
template <class Value>
size_t memory_to_decode(Bytes own) {
    wire::Reader reader(own, "a record", SIZE_MAX);
    Value value{};
    reader.take(value);
    return SIZE_MAX - reader.memory_left();
}

/// What starts a file or a letter, so that one kind is never read as another, nor one version as another.
struct Format {
    std::string_view magic;
    std::string_view what;  ///< Such as "an agent".
    uint8_t version = 1;

    bool starts(Bytes bytes) const;
    /// What follows the heading. Throws an `Error` if that is not this kind's, or is of a later version.
    Bytes body_of(Bytes bytes, std::string_view place) const;

    template <class Value>
    Blob write(const Value& value) const {
        wire::Writer writer;
        writer.put_bytes(bytes_of(magic));
        writer.put_bytes({&version, 1});
        writer.put(value);
        return writer.finish();
    }
    template <class Value>
    Value read(Bytes bytes, std::string_view place) const {
        return decode<Value>(body_of(bytes, place), place);
    }
};

}  // namespace weir::agent
