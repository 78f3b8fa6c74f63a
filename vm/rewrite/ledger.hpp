// The maps in which rewritten programs keep their accounts. The programs' own code cannot name them.
#pragma once

#include <map>
#include <tuple>

#include "vm/program/program.hpp"

namespace weir {

/// It starts the value of a ledger, and is the whole of a pool's.
struct Account {
    uint64_t allowance = UINT64_MAX;  ///< In instructions, as is `spent`.
    uint64_t spent = 0;
    uint64_t skipped = 0;  ///< Packets that came once the allowance was spent.
};

/// One for all the programs of an object. After its account, the ledger has a counter for each place that has a guard.
class Ledger {
public:
    static constexpr std::string_view name = "weir.ledger";
    static constexpr std::string_view pool_name = "weir.pool";

    /// A source line with guards, or an instruction where there is no source.
    struct Stop {
        std::string program;
        Origin origin;
    };

    /// With a pool, what is spent is also charged to a second account, which other objects can share.
    explicit Ledger(std::shared_ptr<const Maps> own_maps, bool has_pool = false);

    void set_allowance(uint64_t allowance) { allowance_ = allowance; }

    MapIndex index() const { return own_maps_->size(); }
    std::optional<MapIndex> pool() const { return has_pool_ ? std::optional(index() + 1) : std::nullopt; }
    const std::vector<Stop>& stops() const { return stops_; }
    static uint32_t offset_of_stop(size_t stop) { return sizeof(Account) + stop * sizeof(uint64_t); }

    /// Returns the offset of its counter.
    uint32_t add_stop(const Program& program, Pc pc);
    /// The object's maps, then these, with room for the stops so far.
    std::shared_ptr<const Maps> maps() const;

private:
    std::shared_ptr<const Maps> own_maps_;
    uint64_t allowance_ = Account{}.allowance;
    bool has_pool_;
    std::vector<Stop> stops_;
    /// Indexes `stops_`, by program, source, line and, if there is no line, instruction.
    std::map<std::tuple<std::string, std::optional<uint32_t>, uint32_t, uint32_t>, size_t> stop_indexes_;
};

}  // namespace weir
