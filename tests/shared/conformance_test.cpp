// The public conformance vectors, through the plug-in that the public runner drives.

#include <sstream>

#include "tests/shared/folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

struct Vector {
    std::string name;
    std::string program;
    std::string memory;
    std::string r0;
};

std::vector<Vector> read_vectors(std::string_view file, size_t count) {
    std::istringstream table(read_file(shared_folder() / "conformance" / file));
    std::vector<Vector> vectors;
    std::string line;
    for (std::getline(table, line); std::getline(table, line);) {
        Vector& vector = vectors.emplace_back();
        std::istringstream(line) >> vector.name >> vector.program >> vector.memory >> vector.r0;
        if (vector.memory == "-") vector.memory.clear();
    }
    expect_equal(vectors.size(), count, "the number of vectors");
    return vectors;
}

Finished run(const Vector& vector, std::string_view options) {
    return Scratch().run(fmt::format("conformance-plugin {} {} <<< {}", vector.memory, options, vector.program));
}

void gives_its_result(const Vector& vector) {
    for (const char* options : {"--interpreter", ""}) {
        const Finished finished = run(vector, options);
        expect_equal(finished.err, "", fmt::format("the error with options '{}'", options));
        expect_equal(std::stoull(finished.out, nullptr, 16), std::stoull(vector.r0, nullptr, 16), "r0");
    }
    const Finished round_trip = Scratch().run(
        fmt::format("printf \"$(sed 's/../\\\\x&/g' <<< {})\" > code && weir disasm code | weir asm - | cmp - code",
                    vector.program));
    expect_equal(round_trip.status, 0, "the status of a round trip through assembly");
}

void is_refused(const Vector& vector) {
    for (const char* options : {"--interpreter", ""}) {
        const Finished finished = run(vector, options);
        expect_equal(finished.status, 1);
        expect_contains(finished.err, "does not take");
    }
}

const Suite valid("conformance/run", [] { return rows(read_vectors("run.tsv", 313), gives_its_result); });
const Suite malformed("conformance/reject", [] { return rows(read_vectors("reject.tsv", 45), is_refused); });

}  // namespace
}  // namespace weir::test
