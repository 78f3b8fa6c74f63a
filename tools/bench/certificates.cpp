// Checking a certificate, against verifying without one.
#include "tools/bench/corpus.hpp"
#include "tools/bench/sections.hpp"
#include "tools/bench/timing.hpp"
#include "vm/base/error.hpp"
#include "vm/verify/certificate.hpp"
#include "vm/verify/observer.hpp"

namespace weir::bench {
namespace {

class AttemptCounter final : public Observer {
public:
    void restart() override { ++attempts; }
    void before(Pc, const State&) override {}

    unsigned attempts = 0;
};

/// Whether the verifier tries more than once, or has a loop to follow.
bool needs_search(const Verified& verified) {
    const std::vector<Block>& blocks = verified.graph().blocks;
    for (BlockId id = 0; id < blocks.size(); ++id) {
        const Block& block = blocks[id];
        const bool loops = block.next <= id || block.target <= id || calls_back(verified.code()[block.last]);
        if (loops && verified.facts().at[block.last].reached) return true;
    }
    AttemptCounter counter;
    verify(verified.program(), {.observer = &counter});
    return counter.attempts > 1;
}

struct Checked {
    double microseconds;  ///< Reading the certificate included.
    size_t bytes;
};

Checked certify_and_check(const Program& program) {
    const auto found = certify(program);
    if (const auto* refusal = std::get_if<Refusal>(&found)) throw Error(program.name, refusal->cause);
    const std::vector<uint8_t> bytes = bytes_of(std::get<Certificate>(found));
    const auto check_once = [&] {
        Bytes left = bytes;
        if (!std::holds_alternative<Verified>(check(program, take_certificate(left, program.name))))
            throw Error(program.name, "its own certificate fails");
    };
    return {best_microseconds(3, check_once), bytes.size()};
}

void compare_with_verifying(const Corpus& corpus, Summary& summary) {
    Table table("Certificates: us for each program that needs search",
                {"instructions", "bytes", "verify", "check", "ratio"});
    double verifying = 0, checking = 0;
    for (const Judged& program : corpus) {
        if (!program.verified() || !needs_search(*program.verified())) continue;
        const auto [microseconds, bytes] = certify_and_check(program.entry->program);
        table.add(
            {program.instructions(), bytes, program.microseconds, microseconds, program.microseconds / microseconds},
            program.name());
        verifying += program.microseconds;
        checking += microseconds;
    }
    table.print_means();
    summary.at_least("Checking a certificate, against verifying", table.ratio("verify", "check"), 5);
    summary.note("The same, by their total times", verifying / checking, "x");
}

}  // namespace

void measure_certificates(const Workshop& workshop, Summary& summary) {
    const auto samples = location("SAMPLES");
    const Corpus packaged = joined(judge_all(workshop.filters()), judge_all(xdp_tools_objects()));
    compare_with_verifying(joined(packaged, samples ? judge_all(real_samples(*samples)) : Corpus{}), summary);
    if (!samples) summary.not_measured("Certificates of public programs", "set SAMPLES to a copy of vbpf/ebpf-samples");
    const auto checking = [](const Object::Entry& entry) { return certify_and_check(entry.program).microseconds; };
    measure_growth("Checking", checking, summary);
}

}  // namespace weir::bench
