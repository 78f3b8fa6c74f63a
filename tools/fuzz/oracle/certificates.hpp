#pragma once

#include "tools/fuzz/generate/programs.hpp"

namespace weir::fuzz {

/// How far a trial came.
struct CertificateTrial {
    bool certified = false;
    bool sums_up_a_loop = false;
    unsigned changes_refused = 0;
    unsigned changes_accepted = 0;
};

/// Throws a `Finding` unless `check` accepts what `certify` makes, and unless each of some changes to the program, the
/// certificate or its bytes is either refused or still sound.
CertificateTrial check_certificates(const Specimen& specimen);

}  // namespace weir::fuzz
