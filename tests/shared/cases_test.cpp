// Captures on which tcpdump misses what its user meant: each row of cases.tsv gives its expected packets.
#include <sstream>

#include "tests/shared/folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {
namespace {

struct Complaint {
    std::string name, capture, filter, by_tcpdump, expected;
};

std::vector<Complaint> complaints() {
    std::istringstream table(read_file(shared_folder() / "cases" / "cases.tsv"));
    std::vector<Complaint> all;
    std::string line;
    for (std::getline(table, line); std::getline(table, line);) {
        std::istringstream cells(line);
        Complaint& row = all.emplace_back();
        for (std::string* cell : {&row.name, &row.capture, &row.filter, &row.by_tcpdump, &row.expected})
            std::getline(cells, *cell, '\t');
    }
    expect(!all.empty(), "cases.tsv to have rows");
    return all;
}

void check_complaint(const Complaint& row) {
    const Scratch scratch;
    scratch.write("filter", row.filter);
    for (const EngineKind engine : engine_kinds) {
        if (!cpu_supports(engine)) continue;
        const Finished finished = scratch.run(
            fmt::format("set -o pipefail; weir dump --engine {} -# -r '{}' -F filter | awk '{{print $1}}' | paste -sd,",
                        name_of(engine), (shared_folder() / "cases" / row.capture).string()));
        expect_equal(finished.status, 0, "the status, after " + finished.err);
        expect_equal(finished.out, row.expected == "none" ? "\n" : row.expected + '\n', name_of(engine));
    }
}

const Suite complaint_suite("cases", [] { return rows(complaints(), check_complaint); });

}  // namespace
}  // namespace weir::test
