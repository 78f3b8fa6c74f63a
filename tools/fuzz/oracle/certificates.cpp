#include "tools/fuzz/oracle/certificates.hpp"

#include <algorithm>

#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/oracle/soundness.hpp"
#include "vm/base/error.hpp"
#include "vm/verify/certificate.hpp"

namespace weir::fuzz {
namespace {

constexpr uint64_t certifying_budget = 3'000;
constexpr unsigned changes_per_trial = 4;

/// In a loop that is summed up, a state's cost is that of one round. The bound on the whole run is still tested.
class SummedRecord : public ProofRecord {
public:
    void before(Pc pc, const State& state) override {
        State shown = state;
        if (!shown.marks.empty()) shown.cost = UINT64_MAX;
        ProofRecord::before(pc, shown);
    }
};

bool is_checked_and_sound(const Specimen& specimen, const Certificate& certificate) {
    static SummedRecord proof;
    const Constraints constraints{.analysis_budget = certifying_budget, .observer = &proof};
    const Judgement judgement = check(specimen.program, certificate, constraints);
    const auto* verified = std::get_if<Verified>(&judgement);
    if (verified) check_soundness(*verified, constraints, proof, specimen.seed);
    return verified != nullptr;
}

Invariant::Place any_place(Random& random) {
    const auto size = one_of<uint8_t>(random, {0, 0, 1, 3, 4, 8});
    const int at = size == 0 ? random.below(register_count) : -static_cast<int>(random.below(64));
    return {static_cast<uint8_t>(random.skewed_below(3)), size, static_cast<int16_t>(at)};
}

/// Mostly it claims a little more than is true.
void falsify(Invariant& invariant, Random& random) {
    if (invariant.changes.empty() || random.percent(10)) invariant.changes.push_back({any_place(random)});
    const auto change = invariant.changes.begin() + random.below(invariant.changes.size());
    const Range<uint64_t> range = change->number.range;
    switch (random.below(8)) {
    case 0: invariant.changes.erase(change); break;
    case 1: invariant.counter = change->place; break;
    case 2: change->place = any_place(random); break;
    case 3: change->kind = static_cast<Invariant::Change::Kind>(random.below(3)); break;
    case 4: change->room = random.below(64); break;
    case 5: change->tie = {random.below(4), static_cast<int32_t>(random.below(9)) - 4}; break;
    case 6: change->number.range = {range.low + random.below(2), range.high - random.below(2)}; break;
    default: change->number = between<uint64_t>(0, awkward_number(random));
    }
}

void toggle(std::vector<Pc>& places, Pc pc) {
    if (std::erase(places, pc) == 0) places.insert(std::ranges::upper_bound(places, pc), pc);
}

std::optional<Certificate> with_damaged_bytes(const Certificate& certificate, Random& random) try {
    Octets bytes = bytes_of(certificate);
    for (int left = random.between(1, 3); left > 0; --left) bytes[random.below(bytes.size())] = awkward_number(random);
    Bytes rest = Bytes(bytes).first(random.percent(90) ? bytes.size() : random.below(bytes.size()));
    return take_certificate(rest, "certificate");
} catch (const Error&) {
    return std::nullopt;
}

bool survives_a_change(Specimen specimen, Certificate certificate, Random& random) {
    const Pc pc = random.below(specimen.program.slots.size());
    if (random.percent(35)) {
        mutate(specimen, random);
    } else if (random.percent(25)) {
        const std::optional<Certificate> read = with_damaged_bytes(certificate, random);
        return read && is_checked_and_sound(specimen, *read);
    } else if (!certificate.invariants.empty() && random.percent(85)) {
        falsify(certificate.invariants[random.below(certificate.invariants.size())], random);
    } else if (random.percent(50)) {
        toggle(certificate.apart, pc);
    } else {
        toggle(certificate.summed, pc);
        certificate.invariants.push_back({.counter = any_place(random)});
    }
    return is_checked_and_sound(specimen, certificate);
}

}  // namespace

CertificateTrial check_certificates(const Specimen& specimen) {
    const auto outcome = certify(specimen.program, {.analysis_budget = certifying_budget});
    const auto* made = std::get_if<Certificate>(&outcome);
    if (!made) return {};

    const Octets bytes = bytes_of(*made);
    Bytes rest = bytes;
    const Certificate certificate = take_certificate(rest, "certificate");
    require(rest.empty() && bytes_of(certificate) == bytes, "the certificate does not read back as it was written");
    require(is_checked_and_sound(specimen, certificate), "its own certificate is refused");

    CertificateTrial trial{true, !certificate.summed.empty()};
    Random random(specimen.seed);
    for (unsigned left = changes_per_trial * (trial.sums_up_a_loop ? 4 : 1); left > 0; --left)
        ++(survives_a_change(specimen, certificate, random) ? trial.changes_accepted : trial.changes_refused);
    return trial;
}

}  // namespace weir::fuzz
