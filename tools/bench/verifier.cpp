// The verifier: what it accepts, and how long it takes beside PREVAIL and the kernel.
#include <fmt/format.h>

#include <algorithm>

#include "tools/bench/corpus.hpp"
#include "tools/bench/kernel.hpp"
#include "tools/bench/prevail.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

size_t count_accepted(const Corpus& corpus) {
    return std::ranges::count_if(corpus, [](const Judged& program) { return program.verified(); });
}

void explain_refusals(const Corpus& corpus) {
    fmt::print("\nVerifier: {} of {} public programs are accepted\n", count_accepted(corpus), corpus.size());
    for (const Judged& program : corpus)
        if (const auto* refusal = std::get_if<Refusal>(&program.judgement))
            fmt::print("  {}: {} at {}: {}\n", program.name(), name_of(refusal->kind), refusal->origin.instruction,
                       printable(refusal->cause));
}

void note_pace(std::string_view work, const Corpus& corpus, Summary& summary) {
    double microseconds = 0, instructions = 0;
    for (const Judged& program : corpus) {
        if (!program.verified()) continue;
        microseconds += program.microseconds;
        instructions += program.instructions();
    }
    summary.note(work, microseconds / instructions, " us");
}

void compare_with_prevail(const Workshop& workshop, const Corpus& corpus, Summary& summary) {
    constexpr std::string_view work = "Verifying, against PREVAIL";
    const auto command = location("PREVAIL");
    if (!command) return summary.not_measured(work, "set PREVAIL to its command");

    struct Totals {
        double programs = 0, prevail_ms = 0, weir_ms = 0;
    };
    Prevail prevail(*command, workshop);
    std::map<Prevail::Verdict, int> verdicts;
    std::map<std::string, Totals> folders;
    Totals all;
    for (const Judged& program : corpus) {
        const Prevail::Result result = prevail.judge(program.file, *program.object, *program.entry);
        ++verdicts[result.verdict];
        if (result.verdict != Prevail::Verdict::accepted || !program.verified()) continue;
        for (Totals* totals : {&all, &folders[program.file.parent_path().filename()]}) {
            ++totals->programs;
            totals->prevail_ms += result.microseconds / 1000;
            totals->weir_ms += program.microseconds / 1000;
        }
    }

    Table table("Verifier: total ms for the programs that both accept", {"programs", "PREVAIL", "weir", "ratio"});
    const auto add = [&](const Totals& totals, std::string_view label) {
        table.add({totals.programs, totals.prevail_ms, totals.weir_ms, totals.prevail_ms / totals.weir_ms}, label);
    };
    for (const auto& [folder, totals] : folders) add(totals, folder);
    add(all, "(all)");
    fmt::print("  PREVAIL accepts {} of {}, and runs out of its {} s on {}\n", verdicts[Prevail::Verdict::accepted],
               corpus.size(), Prevail::time_limit_seconds, verdicts[Prevail::Verdict::out_of_time]);
    summary.at_least(work, all.programs ? Figure(all.prevail_ms / all.weir_ms) : std::nullopt, 20);
}

/// Only for programs of known origin: downloaded samples never go to the kernel.
void compare_with_kernel(const Corpus& trusted, Summary& summary) {
    constexpr std::string_view work = "Verifying xdp-tools and filters/, against the kernel";
    if (!kernel_obstacle().empty()) return summary.not_measured(work, kernel_obstacle());
    Table table("Verifier: us for each program", {"instructions", "kernel", "weir", "ratio"});
    for (const Judged& program : trusted) {
        if (!program.verified()) continue;
        const double kernel = best_of(
            3, [&] { return kernel_verify_microseconds(program.file, *program.verified()).value_or(INFINITY); });
        if (std::isinf(kernel)) {
            table.add({program.instructions(), {}, {}, {}}, program.name() + " [libbpf or the kernel refuses it]");
        } else {
            table.add({program.instructions(), kernel, program.microseconds, kernel / program.microseconds},
                      program.name());
        }
    }
    table.print_means();
    summary.at_least(work, table.ratio("kernel", "weir"), 2);
}

}  // namespace

void measure_verifier(const Workshop& workshop, Summary& summary) {
    const auto samples = location("SAMPLES");
    const Corpus filters = judge_all(workshop.filters());
    const Corpus xdp_tools = judge_all(xdp_tools_objects());
    const Corpus corpus = joined(samples ? judge_all(real_samples(*samples)) : Corpus{}, xdp_tools);

    explain_refusals(corpus);
    summary.at_least("Programs of xdp-tools accepted", count_accepted(xdp_tools), xdp_tools.size(), "");
    if (samples) {
        summary.at_least(fmt::format("Public programs accepted, of {}", corpus.size()), count_accepted(corpus), 300,
                         "");
    } else {
        summary.not_measured("Public programs accepted", "set SAMPLES to a copy of vbpf/ebpf-samples");
    }
    compare_with_prevail(workshop, corpus, summary);
    compare_with_kernel(joined(xdp_tools, filters), summary);
    note_pace("Verifying an instruction, in the public programs", corpus, summary);
    note_pace("Verifying an instruction, in filters/, which have loops", filters, summary);
    measure_growth("Verifying", verify_microseconds, summary);
}

}  // namespace weir::bench
