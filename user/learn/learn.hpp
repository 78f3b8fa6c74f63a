// Filter expressions from examples.
#pragma once

#include "user/learn/incident.hpp"

namespace weir::learn {

struct Options {
    std::vector<std::string> ignored;  ///< Topics of fields that the expression must not test.
    double tolerance = 0.01;           ///< The share of mistakes that still counts as telling the packets apart.
};

/// What the compiled expression did with some packets.
struct Count {
    uint64_t packets = 0;
    uint64_t selected = 0;
    Indices mistakes;  ///< The first few, counted from the start of their own capture.
};

struct Learnt {
    std::string expression;  ///< The best that was found, or empty if none is better than selecting nothing.
    bool tells_apart = false;
    Count wanted, unwanted;  ///< Of the packets that the user labelled.
    Count all;
    /// It says so much about so few packets that it would have fitted any labels.
    bool is_rote = false;
    bool sees_tags = false;     ///< As `HookFilter` has it.
    std::vector<Doubt> doubts;  ///< The largest first.
};

/// The first `wanted_count` packets are wanted and the rest are not. There must be some of each.
Learnt learn_from_labels(const Packets& packets, uint32_t wanted_count, const Options& options = {});

/// The other packets are unlabelled. Both lists are in order. Throws an `Error` if `like` is empty or they overlap.
Learnt learn_from_examples(const Packets& packets, const Indices& like, const Indices& unlike,
                           const Options& options = {});

}  // namespace weir::learn
