// Whether the packets that a test would turn away are of another kind than those that it keeps.
#pragma once

#include "user/learn/sample.hpp"

namespace weir::learn {

/// How the packets that are turned away lie in the capture.
enum class Timing : uint8_t {
    unknown,   ///< The kept ones come all through it, or there are too few to tell.
    together,  ///< They start and stop with the kept ones.
    apart,     ///< They go on while the kept ones are quiet.
};

struct Evidence {
    size_t kept = 0, turned_away = 0;  ///< Rows.
    int witnesses = 0;                 ///< Aspects, other than the test's own, in which the two groups differ.
    bool differs = false;              ///< In any other field at all.
    bool differs_in_content = false;
    double contrast = 0;  ///< The sum of every aspect's sharpest difference, each from 0 to 1.
    Timing timing = Timing::unknown;
    bool is_kin = false;       ///< In some field, those turned away are like the kept and unlike the peers.
    bool is_ordinary = false;  ///< Those turned away look like the peers, and those kept do not.
};

/// A sample of the packets that may belong to an incident, and of their peers: those that differ only in an address.
class Jury {
public:
    /// It borrows the packets and the fields. The examples must be among the members.
    Jury(const Packets& packets, const Fields& fields, const Indices& members, const Indices& peers,
         const Indices& examples);

    Sample& sample() { return sample_; }
    const RowSet& members() const { return members_; }

    Evidence hear(const Test& trait);

private:
    static constexpr size_t max_bins = 128;
    static constexpr size_t periods = 64;
    /// The last bin is for rows that lack the field.
    using Histogram = std::array<uint16_t, max_bins>;

    struct Witness {
        const Field* field;
        std::vector<uint8_t> bins;  ///< For each row.
        Histogram members{}, peers{};
    };

    void add_witness(const Field& field);
    size_t period_of(uint32_t packet) const { return uint64_t{packet} * periods / packet_count_; }
    bool is_nearer_to_peers(const Field& size, const RowSet& kept, const RowSet& turned_away);
    Timing timing_of(const RowSet& kept, const RowSet& turned_away) const;

    Sample sample_;
    RowSet members_;
    uint32_t packet_count_;
    double packets_a_row_;
    std::array<double, periods> outsiders_{};
    std::vector<Witness> witnesses_;
};

}  // namespace weir::learn
