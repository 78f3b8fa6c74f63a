// Checking a certificate is one run of the analysis, which takes its word for nothing. The only rule that is new is
// `induce`.

#include <algorithm>

#include "vm/verify/analysis.hpp"
#include "vm/verify/certificate.hpp"

namespace weir {
namespace {

class CertificateGuide : public Guide {
public:
    explicit CertificateGuide(const Certificate& certificate) : certificate_(certificate) {}

    bool sums_up(Pc pc) const override { return std::ranges::binary_search(certificate_.summed, pc); }

    std::optional<Invariant> invariant_for(const State&, bool needs_counter, const Round&) override {
        if (next_ == certificate_.invariants.size()) return std::nullopt;
        const Invariant& invariant = certificate_.invariants[next_++];
        if (!invariant.is_well_formed() || invariant.counter.has_value() != needs_counter) return std::nullopt;
        return invariant;
    }

private:
    const Certificate& certificate_;
    size_t next_ = 0;
};

}  // namespace

Facts follow(const Subject& subject, const Certificate& certificate, Search& search) try {
    if (!std::ranges::is_sorted(certificate.apart) || !std::ranges::is_sorted(certificate.summed))
        throw Refusal{subject.program.origin(0), "its certificate is out of order"};
    CertificateGuide guide(certificate);
    search.guide = &guide;
    for (const Block& block : subject.graph.blocks)
        search.keep_apart.push_back(std::ranges::binary_search(certificate.apart, block.first));
    return analyse(subject, search);
} catch (const Unproven& unproven) {
    throw Refusal(unproven.refusal);
}

}  // namespace weir
