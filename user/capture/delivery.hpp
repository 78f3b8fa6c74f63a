// Where the selected packets go.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "user/capture/record.hpp"

namespace weir {

struct BlockNote;

using Warn = std::function<void(std::string_view)>;

/// It is called by one thread at a time, in capture order. After it has thrown, it holds nothing back.
class Sink {
public:
    virtual ~Sink() = default;

    /// The records' bytes last only for the call.
    virtual void take(std::span<const Record> records) = 0;
    virtual void keep(const BlockNote&) {}
    virtual void flush() = 0;
    /// Flushes for the last time.
    virtual void close() = 0;
};

/// Counts packets up to a limit, and hands them to each of its sinks.
class Delivery {
public:
    static constexpr uint64_t no_limit = std::numeric_limits<uint64_t>::max();

    explicit Delivery(uint64_t limit = no_limit) : limit_(limit) {}

    void add(std::unique_ptr<Sink> sink) { sinks_.push_back(std::move(sink)); }

    /// If so, a source need not make records, and can call `count`.
    bool only_counts() const { return sinks_.empty(); }
    /// Returns how many of them are within the limit.
    size_t count(size_t packets) {
        packets = std::min<uint64_t>(packets, limit_ - delivered_);
        delivered_ += packets;
        return packets;
    }
    void take(std::span<const Record> records) {
        records = records.first(count(records.size()));
        if (records.empty()) return;
        for (const auto& sink : sinks_) sink->take(records);
    }
    void keep(const BlockNote& note) {
        if (is_full()) return;
        for (const auto& sink : sinks_) sink->keep(note);
    }
    /// A source calls this before it waits, so that no packet is held back by a quiet link.
    void flush() {
        for (const auto& sink : sinks_) sink->flush();
    }
    void close() {
        for (const auto& sink : sinks_) sink->close();
    }

    uint64_t delivered() const { return delivered_; }
    bool is_full() const { return delivered_ == limit_; }

private:
    std::vector<std::unique_ptr<Sink>> sinks_;
    uint64_t limit_;
    uint64_t delivered_ = 0;
};

}  // namespace weir
