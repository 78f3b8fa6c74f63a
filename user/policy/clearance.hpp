// From the programs of a file to what may be run or attached, with or without a policy.
#pragma once

#include "user/object/program_file.hpp"
#include "user/policy/admission.hpp"
#include "user/policy/secrecy.hpp"

namespace weir {

/// What programs are held to. With neither a policy nor the sandbox, they are only verified.
struct Conditions {
    std::optional<Policy> policy;
    bool sandbox = false;
    AdmissionOptions options;
};

/// What has to be kept up for as long as the programs run.
struct Oversight {
    std::optional<Ledger> ledger;  ///< If they were rewritten. Its maps follow their own.
    Secrecy secrecy;
    bool has_policy = false;
    bool hardened = false;
    bool needs_ethernet = false;  ///< Guards find the parts of a packet, from an Ethernet header on.
};

struct Clearance {
    std::vector<Verified> programs;  ///< In the order that they were given.
    Oversight oversight;
    std::vector<Labels> map_labels;  ///< Under a policy.
    uint64_t max_instructions = 0;   ///< For one packet, tail calls included.

    /// The maps to make. None need exist before this point, by which they have been charged.
    const std::shared_ptr<const Maps>& maps() const { return programs.front().program().maps; }
};

using ChosenPrograms = std::vector<const Object::Entry*>;

/// Packets enter at the first of `entries`, and the rest are all that its tail calls can reach.
std::variant<Clearance, Denial> clear(const ChosenPrograms& entries, const Conditions& conditions);
/// The same, with a refusal explained as `ProgramFile::explain` does.
std::variant<Clearance, std::string> clear(const ProgramFile& file, const ChosenPrograms& entries,
                                           const Conditions& conditions);

}  // namespace weir
