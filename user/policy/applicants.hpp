// Programs that seek admission, with the first proof of each. That does not depend on the policy, so several policies
// can be tried on it.
#pragma once

#include <deque>

#include "vm/rewrite/ledger.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

struct AdmissionOptions {
    unsigned cpus = 1;      ///< That per-CPU maps are charged for.
    bool has_pool = false;  ///< See `Ledger`.
    Prover prover = verify;
    /// If set, it rewrites each program before any proof is tried, as `sandbox` does.
    std::function<Program(const Program&, Ledger&)> first_rewrite;
};

/// Packets enter at the first program, and the rest are all that its tail calls can reach. They share their maps.
class Applicants {
public:
    /// It borrows both.
    Applicants(std::span<const Program> programs, const AdmissionOptions& options)
        : programs_(programs), options_(options), ledger_(programs.front().maps, options.has_pool) {}

    std::span<const Program> programs() const { return programs_; }
    const AdmissionOptions& options() const { return options_; }

    /// Of that program after any first rewrite. It is made when it is first asked for, and may throw a `Refusal`.
    const Surveyed& proof(size_t index) {
        while (proofs_.size() <= index) {
            const Program& next = programs_[proofs_.size()];
            proofs_.push_back(
                surveyed(options_.first_rewrite ? options_.first_rewrite(next, ledger_) : next, {}, options_.prover));
        }
        return proofs_[index];
    }

    /// It has the stops of the programs that are proven so far.
    const Ledger& ledger() const { return ledger_; }

private:
    std::span<const Program> programs_;
    const AdmissionOptions& options_;
    Ledger ledger_;
    std::deque<Surveyed> proofs_;
};

}  // namespace weir
