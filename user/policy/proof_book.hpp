// Admission proves a program several times, as it is rewritten. This holds a certificate for each of those proofs, so
// that whoever admits the same programs again need search for none. Like a certificate, it need not be trusted.
#pragma once

#include <map>

#include "vm/verify/certificate.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

class ProofBook {
public:
    static constexpr size_t max_size = 8 << 20;

    /// Throws an `Error` that names `file` if it is damaged.
    static ProofBook read(Bytes bytes, std::string_view file);
    std::vector<uint8_t> bytes() const;

    /// These borrow the book. This one searches, adds what it finds, and judges by that as a replay will.
    Prover recorder();
    /// It refuses a program for which the book has no certificate.
    Prover replayer() const;

private:
    std::map<uint64_t, Certificate> certificates_;  ///< By a hash of what each is to prove.
};

}  // namespace weir
