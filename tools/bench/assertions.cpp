// What an assertion in a program costs while it holds.
#include <fmt/core.h>

#include "tools/bench/corpus.hpp"
#include "tools/bench/kernel.hpp"
#include "tools/bench/sections.hpp"
#include "user/object/assertion_records.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {

void measure_assertions(const Workshop& workshop, Summary& summary) {
    constexpr double in_each_program = 16;
    const Object object = object_in(workshop.built("bench-programs/assertions.o"));
    const Workload workload;
    const Packet frame = workload.batch()[0];
    const auto maps = std::make_shared<MapStore>(object.maps);

    std::vector<Contender> contenders;
    for (const Object::Entry& entry : object.programs) {
        const Verified program = verified(entry);
        contenders.push_back({jit_run(program, workload, maps)});
        contenders.push_back(
            {kernel_obstacle().empty() ? kernel_run(program, *maps, {frame.data, frame.captured}) : nullptr});
    }
    race(contenders);
    Map& records = *maps->named(".data.assertions");
    for (const AssertionRecord& record :
         assertion_records(records.spec().data, {records.values(), records.spec().value_size}))
        if ((record.count != 0) != record.is_probe()) throw Error(record.place(), record.outcome());

    Table table("Assertions that hold: ns for each, from 16 in a program", {"userland", "kernel"});
    for (size_t index = 1; index < object.programs.size(); ++index) {
        const auto cost = [&](size_t engine) {
            const Figure with = contenders[2 * index + engine].nanoseconds, without = contenders[engine].nanoseconds;
            return with ? Figure((*with - *without) / in_each_program) : std::nullopt;
        };
        const std::string& kind = object.programs[index].program.name;
        table.add({cost(0), cost(1)}, kind);
        summary.at_most(fmt::format("One weir_{}, in userland or the kernel", kind), std::max(cost(0), cost(1)), 2,
                        "ns");
    }
}

}  // namespace weir::bench
