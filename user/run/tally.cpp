#include "user/run/tally.hpp"

#include <algorithm>
#include <tuple>

namespace weir {

void Tally::add(std::span<const uint32_t> verdicts) {
    packets_ += verdicts.size();
    if (hook_ == &socket_hook) {  // Every length but 0 is "accept".
        const size_t dropped = std::ranges::count(verdicts, 0);
        usual_[0] += verdicts.size() - dropped;
        usual_[1] += dropped;
        return;
    }
    for (const uint32_t verdict : verdicts) ++count_of(verdict);
}

void Tally::add(uint32_t verdict, uint64_t packets) {
    packets_ += packets;
    if (packets > 0) count_of(verdict) += packets;
}

std::vector<Tally::Row> Tally::rows() const {
    std::vector<Row> rows;
    for (uint32_t i = 0; i < usual_.size(); ++i)
        if (usual_[i] > 0) rows.push_back({hook_->verdict_name(i - 1), usual_[i]});
    for (const auto& [verdict, packets] : unusual_)
        rows.push_back({verdict == other ? "other" : hook_->verdict_name(verdict), packets});
    std::ranges::sort(rows, [](const Row& a, const Row& b) {
        return std::tie(b.packets, a.verdict) < std::tie(a.packets, b.verdict);
    });
    return rows;
}

}  // namespace weir
