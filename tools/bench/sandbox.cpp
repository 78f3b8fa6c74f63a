// What guards cost: each program of filters/, against itself with its length checks taken out and then sandboxed.
#include "vm/rewrite/sandbox.hpp"

#include <fmt/format.h>

#include "tools/bench/race.hpp"
#include "tools/bench/sections.hpp"
#include "user/object/program_file.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/instance.hpp"
#include "vm/verify/survey.hpp"

namespace weir::bench {
namespace {

Program first_program_in(const std::filesystem::path& file) {
    return read_object(bytes_of(read_text(file)), file.string()).programs.at(0).program;
}

Instance instance_of(const Program& program) {
    return {{surveyed(program).verified}, std::make_shared<MapStore>(program.maps)};
}

}  // namespace

void measure_sandbox(const Workshop& workshop, Summary& summary) try {
    const Workload workload;
    Table table(fmt::format("Sandbox: ns a packet, over {} packets in memory", Workload::packet_count),
                {"own checks", "guards", "ratio", "us to add them"});
    for (const std::filesystem::path& file : workshop.filters()) {
        const Program unchecked = first_program_in(std::filesystem::path(file).replace_extension("unchecked"));
        Ledger ledger(unchecked.maps);
        Program guarded;
        const double adding =
            best_of(3, [&] { return microseconds_for([&] { guarded = sandbox(unchecked, ledger); }); });
        if (ledger.stops().empty()) continue;  // It reads through a helper, which does the checking.

        Instance own = instance_of(first_program_in(file)), sandboxed = instance_of(guarded);
        std::vector<Contender> contenders(2);
        contenders[0].run = [&](uint32_t* out) { own.run(0, workload.batch(), workload.times_ns(), out); };
        contenders[1].run = [&](uint32_t* out) { sandboxed.run(0, workload.batch(), workload.times_ns(), out); };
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
