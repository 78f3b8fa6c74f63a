// What a policy costs the programs in filters/: metering alone, and with the guards that keep the payload secret.
#include <fmt/format.h>

#include "tools/bench/corpus.hpp"
#include "tools/bench/race.hpp"
#include "tools/bench/sections.hpp"
#include "user/policy/admission.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {
namespace {

/// With verdicts that tell nothing of the payload.
Program discreet_program(const std::filesystem::path& file) {
    ObjectOptions options;
    if (file.stem() == "tls_names") options.settings = {"keep_all=1"};
    if (file.stem() == "checksums") options.settings = {"drop_bad=0"};
    return object_in(file, options).programs.at(0).program;
}

Verified under_policy(const Program& program, bool hides_payload) {
    Policy policy{.hooks = program.hook->bit, .actions = any_action, .hardened = hides_payload};
    policy.secret.parts = hides_payload ? payload_part : 0;
    for (const MapSpec& map : *program.maps) policy.held.insert(map.name);
    auto outcome = admit({&program, 1}, policy);
    if (const auto* denial = std::get_if<Denial>(&outcome)) throw Error(program.name, denial->refusal.cause);
    return std::move(std::get<Admission>(outcome).programs.front());
}

}  // namespace

void measure_rewrites(const Workshop& workshop, Summary& summary) {
    const Workload workload;
    Table table(fmt::format("Under a policy: ns a packet, over {} packets in memory", Workload::packet_count),
                {"plain", "metered", "guarded"});
    for (const std::filesystem::path& file : workshop.filters()) {
        const Program program = discreet_program(file);
        std::vector<Contender> contenders{{jit_run(verified({.program = program}), workload)},
                                          {jit_run(under_policy(program, false), workload)},
                                          {jit_run(under_policy(program, true), workload)}};
        table.add(race(contenders), file.stem().string());
        if (contenders[1].disagreements(contenders[0]) || contenders[2].disagreements(contenders[0]))
            throw Error(file.string(), "its verdicts differ under a policy");
    }
    table.print_means();
    summary.at_most("Metering filters/", 100 * (*table.ratio("metered", "plain") - 1), 5, "%");
    summary.note("The same, with the payload secret", *table.ratio("guarded", "plain"), "x");
}

}  // namespace weir::bench
