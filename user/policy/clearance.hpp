// From the programs of a file to what may be run or attached, with or without a policy.
#pragma once

#include "user/object/program_file.hpp"
#include "user/policy/admission.hpp"
#include "user/policy/oversight.hpp"

namespace weir {

/// What programs are held to. With neither a policy nor the sandbox, they are only verified.
struct Conditions {
    std::optional<Policy> policy;
    bool sandbox = false;
    AdmissionOptions options;
};

struct Clearance {
    std::string name;                ///< Of the program where packets enter, as its file has it.
    std::vector<Verified> programs;  ///< As an `Admission` has them.
    Oversight oversight;
    uint64_t max_instructions = 0;  ///< For one packet, tail calls included.

    /// The maps to make. None need exist before this point, by which they have been charged.
    const std::shared_ptr<const Maps>& maps() const { return programs.front().program().maps; }
};

using ChosenPrograms = std::vector<const Object::Entry*>;

/// Packets enter at the first of `entries`, and the rest are all that its tail calls can reach. They are from `file`.
std::variant<Clearance, Denial> clear(const ProgramFile& file, const ChosenPrograms& entries,
                                      const Conditions& conditions);
/// The least policy under which that succeeds, in place of any that `conditions` have.
std::variant<Policy, Denial> least_policy(const ChosenPrograms& entries, const Conditions& conditions);

/// Throws an `Error` if the policy's secret or untrusted maps are not all there, since a slip in a name would leave the
/// real one unprotected.
void check_map_names(const Policy& policy, const ProgramFile& file);

}  // namespace weir
