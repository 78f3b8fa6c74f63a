// weir-prove [--quick] [TEXT]: proves the claims whose group or name contains TEXT, and prints a table.

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <stdexcept>
#include <string_view>

#include "tools/prove/claims.hpp"
#include "tools/prove/proof.hpp"

namespace weir::prove {
namespace {

struct Group {
    const char* name;
    Claims (*claims)();
    Outcome::Kind expected;
};

constexpr Group groups[] = {
    {"lemma", lemmas, Outcome::Kind::proved},
    {"theorem", theorems, Outcome::Kind::proved},
    {"small", small_words, Outcome::Kind::proved},
    {"fault", faults, Outcome::Kind::refuted},
};

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Prints a row, and returns whether the outcome is the right one.
bool report(const Group& group, const Claim& claim) {
    constexpr const char* verdicts[] = {"proved", "refuted", "vacuous", "undecided"};
    const double start = cpu_seconds();
    const Outcome outcome = attempt(claim.argument);
    const bool is_right = outcome.kind == group.expected;
    fmt::print("{:8} {:32} {:4} {:8} {:7.2f}  {}{}\n", group.name, claim.name, claim.width, outcome.queries,
               cpu_seconds() - start, is_right ? "" : "FAILED: ", verdicts[static_cast<size_t>(outcome.kind)]);
    if (!outcome.counterexample.empty()) fmt::print("{:8} by {}\n", "", outcome.counterexample);
    std::fflush(stdout);
    return is_right;
}

int run(bool quick, std::string_view only) {
    fmt::print("{:8} {:32} {:4} {:>8} {:>7}  {}\n", "group", "claim", "bits", "queries", "seconds", "outcome");
    unsigned tried = 0, failed = 0;
    for (const Group& group : groups)
        for (const Claim& claim : group.claims()) {
            if (quick && claim.is_slow) continue;
            if (fmt::format("{} {}", group.name, claim.name).find(only) == std::string::npos) continue;
            ++tried;
            failed += !report(group, claim);
        }
    if (tried == 0)
        throw std::runtime_error(fmt::format("no claim's name contains '{}'; leave it out to see them all", only));
    fmt::print("{} claims, {} failed, in {:.1f} CPU-seconds\n", tried, failed, cpu_seconds());
    return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace weir::prove

int main(int argc, char** argv) {
    try {
        const bool quick = argc > 1 && argv[1] == std::string_view("--quick");
        return weir::prove::run(quick, argc > 1 + quick ? argv[1 + quick] : "");
    } catch (const std::exception& error) {
        std::fprintf(stderr, "weir-prove: %s\n", error.what());
        return 2;
    }
}
