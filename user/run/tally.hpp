#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "vm/program/hook.hpp"

namespace weir {

/// How many packets got each verdict.
class Tally {
public:
    struct Row {
        std::string verdict;
        uint64_t packets;
    };

    /// Stands for verdicts that mean nothing at any hook, where they were not told apart.
    static constexpr uint32_t other = 0x80000000;

    explicit Tally(const Hook& hook) : hook_(&hook) {}

    void add(std::span<const uint32_t> verdicts);
    void add(uint32_t verdict, uint64_t packets);
    /// For a packet that the engine would not run.
    void refuse() {
        ++packets_;
        if (refused_++ == 0) first_refused_ = packets_;
    }

    uint64_t packets() const { return packets_; }  ///< The refused ones included.
    uint64_t refused() const { return refused_; }
    uint64_t first_refused() const { return first_refused_; }  ///< From 1.
    /// The verdicts that occurred, commonest first.
    std::vector<Row> rows() const;

private:
    uint64_t& count_of(uint32_t verdict) {
        return verdict + 1 < usual_.size() ? usual_[verdict + 1] : unusual_[verdict];
    }

    const Hook* hook_;
    std::array<uint64_t, 16> usual_{};  ///< From the verdict -1 up.
    std::map<uint32_t, uint64_t> unusual_;
    uint64_t packets_ = 0;
    uint64_t refused_ = 0;
    uint64_t first_refused_ = 0;
};

}  // namespace weir
