// What `weir verify` says of one program.
#pragma once

#include "user/policy/clearance.hpp"
#include "vm/program/requirements.hpp"

namespace weir::cli {

/// It borrows from the file.
struct VerifyReport {
    const Program* program;
    std::optional<Refusal> refusal;
    const Program* at_fault = program;  ///< Or a target of its tail calls.
    double microseconds = 0;

    Facts facts;
    uint64_t max_instructions = 0;  ///< With tail calls.
    std::vector<Requirement> lacking;
    std::optional<Oversight> oversight;  ///< If it was rewritten.

    std::optional<Policy> least_policy;
    std::string why_no_policy;  ///< If one was sought in vain.
};

std::string as_text(const ProgramFile& file, std::span<const VerifyReport> reports);
std::string as_json(std::span<const VerifyReport> reports);

}  // namespace weir::cli
