// Which proofs `weir verify` makes.
#pragma once

#include "user/cli/verify_report.hpp"

namespace weir::cli {

struct VerifyPlan {
    enum class Effort : uint8_t { none, if_quick, whatever_it_takes };

    std::optional<std::string> program;  ///< If none, all of them.
    std::optional<KernelVersion> kernel;
    Conditions conditions;
    Effort least_policy = Effort::if_quick;
};

std::vector<VerifyReport> judge_file(const ProgramFile& file, const VerifyPlan& plan);

}  // namespace weir::cli
