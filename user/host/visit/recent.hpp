// What is worth keeping of the last few agents, since the same ones tend to come again.
#pragma once

#include <algorithm>
#include <deque>
#include <mutex>

#include "user/agent/crypto.hpp"

namespace weir::host::visiting {

/// Any number of threads may use it at once.
template <class Value>
class Recent {
public:
    static constexpr size_t capacity = 8;
    using Shared = std::shared_ptr<const Value>;

    /// Null if there is none.
    Shared find(const agent::Digest& key) {
        const std::scoped_lock lock(turn_);
        const auto found = std::ranges::find(entries_, key, &Entry::first);
        return found == entries_.end() ? nullptr : found->second;
    }

    Shared add(const agent::Digest& key, Value value) {
        const std::scoped_lock lock(turn_);
        if (entries_.size() == capacity) entries_.pop_back();
        return entries_.emplace_front(key, std::make_shared<const Value>(std::move(value))).second;
    }

private:
    using Entry = std::pair<agent::Digest, Shared>;

    std::mutex turn_;
    std::deque<Entry> entries_;
};

}  // namespace weir::host::visiting
