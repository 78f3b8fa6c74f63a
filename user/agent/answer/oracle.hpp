// What an owner expects to hear. It travels in the charter, sealed to the owner, so no host can fit a lie to it.
#pragma once

#include "user/agent/assertions/assertions.hpp"

namespace weir::agent {

struct Oracle {
    struct Range {
        Formula formula;
        uint64_t low = 0, high = 0;
        WEIR_FIELDS(formula, low, high)
    };

    uint64_t max_price = 0;      ///< The most that one packet was proven to cost, or 0 if that is not known.
    std::vector<Range> ranges;   ///< For each host's results,
    std::vector<Formula> each;   ///< as are these,
    std::vector<Formula> whole;  ///< while these are for the merged answer.
    WEIR_FIELDS(max_price, ranges, each, whole)

    /// In words, each expectation that the scene does not meet.
    std::vector<std::string> doubts_about_host(const Scene& scene) const;
    std::vector<std::string> doubts_about_answer(const Scene& scene) const;
};

/// `setting` is the manifest's `oracle` table. Throws an `Error` that names the line.
Oracle read_oracle(const Setting& setting, const Object& object, const std::vector<MapTerms>& maps);

/// For `Charter::oracle`.
Blob seal_oracle(const Oracle& oracle, const PublicKey& owner);
/// A charter with none expects nothing. Throws an `Error` if it cannot be opened.
Oracle open_oracle(const Charter& charter, const SecretKey& owner);

}  // namespace weir::agent
