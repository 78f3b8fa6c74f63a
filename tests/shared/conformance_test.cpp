// The public conformance vectors, through the plug-in that the public runner drives.

#include "tests/shared/vectors.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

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

const Suite valid("conformance/run", [] { return rows(valid_vectors(), gives_its_result); });
const Suite malformed("conformance/reject", [] { return rows(read_vectors("reject.tsv", 45), is_refused); });

}  // namespace
}  // namespace weir::test
