// The search sees only a sample. Its answer is compiled and run over every packet, and the packets that it got wrong
// join the sample, until the two agree. So a near miss counts even if it is one in a million.

#include "user/learn/separate.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "user/learn/search.hpp"

namespace weir::learn {
namespace {

/// Missing every wanted packet costs this much, so a plain test must put right about one packet in 2,000.
constexpr double whole_stake = 10'000;
constexpr size_t first_wanted_rows = 2000, first_unwanted_rows = 4000, added_rows = 1000;
constexpr int max_rounds = 5;

class Teacher {
public:
    Teacher(const Packets& packets, const Marks& wanted, const Indices& vouched)
        : packets_(packets), wanted_(wanted), vouched_(vouched), stratum_(wanted) {
        const auto count = static_cast<double>(std::ranges::count(wanted, 1));
        // Neither precision nor the share of unwanted packets that get through may be bad.
        worth_ = {whole_stake / count, whole_stake / std::clamp(packets.size() - count, 1.0, count)};
        show(indices_where(packets.size(), [&](uint32_t i) { return wanted[i]; }), first_wanted_rows);
        show(indices_where(packets.size(), [&](uint32_t i) { return !wanted[i]; }), first_unwanted_rows);
        show(vouched, vouched.size());
    }

    Indices wanted_rows() const {
        Indices rows = shown_;
        std::erase_if(rows, [&](uint32_t i) { return !wanted_[i]; });
        return rows;
    }

    /// Each row stands for an equal share of its stratum.
    Lesson lesson() const {
        std::array<double, 256> all{}, shown{};
        for (const uint8_t stratum : stratum_) ++all[stratum];
        for (const uint32_t i : shown_) ++shown[stratum_[i]];
        std::vector<Stakes> stakes;
        for (const uint32_t i : shown_) {
            const double stake = worth_of(i) * all[stratum_[i]] / shown[stratum_[i]] + extra_for(i);
            stakes.push_back(wanted_[i] ? Stakes{stake, 0} : Stakes{0, stake});
        }
        return {Sample(packets_, shown_), std::move(stakes)};
    }

    /// Returns what they cost. They become two strata of their own.
    double review_mistakes(const Marks& selected) {
        double cost = 0;
        ++round_;
        for (const uint8_t label : {0, 1}) {
            const Indices wrong =
                indices_where(packets_.size(), [&](uint32_t i) { return wanted_[i] == label && selected[i] != label; });
            for (const uint32_t i : wrong) {
                stratum_[i] = 2 * round_ + label;
                cost += worth_of(i) + extra_for(i);
            }
            show(wrong, added_rows);
        }
        return cost;
    }

private:
    void show(const Indices& packets, size_t count) {
        const Indices chosen = spread_over(packets, count);
        Indices merged;
        std::ranges::set_union(shown_, chosen, std::back_inserter(merged));
        shown_ = std::move(merged);
    }

    double worth_of(uint32_t i) const { return wanted_[i] ? worth_.wanted : worth_.unwanted; }
    double extra_for(uint32_t i) const {
        constexpr double least = 200;  // Above the price of any rule.
        return std::ranges::binary_search(vouched_, i) ? least + whole_stake / static_cast<double>(vouched_.size()) : 0;
    }

    const Packets& packets_;
    const Marks& wanted_;
    const Indices& vouched_;
    std::vector<uint8_t> stratum_;
    Stakes worth_;  ///< Of one packet.
    Indices shown_;
    int round_ = 0;
};

}  // namespace

Separation separate(const Packets& packets, const Marks& wanted, const Indices& vouched,
                    std::span<const std::string> ignored) {
    Teacher teacher(packets, wanted, vouched);
    Separation best;
    double least_loss = INFINITY;
    for (int round = 0; round < max_rounds; ++round) {
        Lesson lesson = teacher.lesson();
        Rules rules = search(lesson, fields_for(packets, teacher.wanted_rows(), ignored));
        Marks selected = rules.empty() ? Marks(packets.size()) : packets.select(to_text(rules));
        const double expected = lesson.mistakes_of(rules), mistakes = teacher.review_mistakes(selected);
        const double loss = mistakes + price_of(rules);
        const bool is_hopeless = expected > whole_stake / 2;
        if (loss < least_loss) {
            least_loss = loss;
            best = {std::move(rules), std::move(selected)};
        }
        // A first sample has too few of the unwanted packets to be trusted about those that get through.
        if (mistakes <= 1 || is_hopeless || (round > 0 && mistakes <= 1.2 * expected + 1)) break;
    }
    return best;
}

}  // namespace weir::learn
