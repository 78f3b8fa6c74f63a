// What guards cost: each program of filters/, against itself with its length checks taken out and then sandboxed.
#include "vm/rewrite/sandbox.hpp"

#include <fmt/format.h>

#include "tools/bench/corpus.hpp"
#include "tools/bench/race.hpp"
#include "tools/bench/sections.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {

void measure_sandbox(const Workshop& workshop, Summary& summary) try {
    const Workload workload;
    Table table(fmt::format("Sandbox: ns a packet, over {} packets in memory", Workload::packet_count),
                {"own checks", "guards", "ratio", "us to add them"});
    for (const std::filesystem::path& file : workshop.filters()) {
        if (file.parent_path().filename() == "agents") continue;  // They are not built without their checks.
        const Program unchecked =
            object_in(std::filesystem::path(file).replace_extension("unchecked")).programs.at(0).program;
        Ledger ledger(unchecked.maps);
        Program guarded;
        const double adding = best_microseconds(3, [&] { guarded = sandbox(unchecked, ledger); });
        if (ledger.stops().empty()) continue;  // It reads through a helper, which does the checking.

        std::vector<Contender> contenders{{jit_run(verified(object_in(file).programs.at(0)), workload)},
                                          {jit_run(verified({.program = guarded}), workload)}};
        race(contenders);
        if (contenders[1].disagreements(contenders[0])) throw Error(file.string(), "guards change its verdicts");
        const double before = *contenders[0].nanoseconds, after = *contenders[1].nanoseconds;
        table.add({before, after, after / before, adding}, file.stem().string());
    }
    table.print_means();
    summary.at_most("Guards in place of the length checks of filters/", 100 * (*table.mean("ratio") - 1), 10, "%");
} catch (const Refusal& refusal) {
    throw Error("filters/", refusal.cause);
}

}  // namespace weir::bench
