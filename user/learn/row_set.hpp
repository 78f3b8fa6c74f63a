#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir::learn {

/// Some of a sample's rows.
class RowSet {
public:
    explicit RowSet(size_t rows) : words_((rows + 63) / 64) {}

    void add(size_t row) { words_[row / 64] |= uint64_t{1} << row % 64; }
    bool has(size_t row) const { return words_[row / 64] >> row % 64 & 1; }

    RowSet operator&(const RowSet& other) const {
        return with(other, [](uint64_t a, uint64_t b) { return a & b; });
    }
    RowSet operator|(const RowSet& other) const {
        return with(other, [](uint64_t a, uint64_t b) { return a | b; });
    }
    RowSet operator-(const RowSet& other) const {
        return with(other, [](uint64_t a, uint64_t b) { return a & ~b; });
    }

    size_t size() const {
        size_t count = 0;
        for (const uint64_t word : words_) count += std::popcount(word);
        return count;
    }
    void for_each(const auto& visit) const {
        for (size_t i = 0; i < words_.size(); ++i)
            for (uint64_t word = words_[i]; word != 0; word &= word - 1) visit(64 * i + std::countr_zero(word));
    }

private:
    RowSet with(const RowSet& other, const auto& combine) const {
        RowSet result = *this;
        for (size_t i = 0; i < words_.size(); ++i) result.words_[i] = combine(words_[i], other.words_[i]);
        return result;
    }

    std::vector<uint64_t> words_;
};

}  // namespace weir::learn
