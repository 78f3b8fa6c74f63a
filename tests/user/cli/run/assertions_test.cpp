// kernel/weir_assert.h under `weir run`.
#include <nlohmann/json.hpp>

#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "tests/user/cli/run/workbench.hpp"

namespace weir::test {
namespace {

/// One line for each assertion that has something to say.
std::string assertions_in(const std::string& report) {
    std::string lines;
    for (const auto json = nlohmann::json::parse(report); const auto& one : json.at("assertions"))
        if (const uint64_t count = one.value("failures", one.value("count", 0)); count != 0)
            lines += fmt::format("{} {} {} {}\n", one["kind"].get<std::string>(), one["line"].get<int>(), count,
                                 one["values"].dump());
    return lines;
}

constexpr std::string_view usual_assertions =
    "probe 26 6 {\"length\":45}\n"
    "assert 28 2 {\"40 - length\":-6,\"length\":46}\n";

void each_kind_is_reported_by_line() {
    const Workbench bench;
    for (const char* engine : {"jit", "interpreter"})
        expect_equal(
            assertions_in(bench.output_of(fmt::format("weir run checked.o -r in.pcap --json --engine {}", engine))),
            usual_assertions);
    const std::string text = bench.output_of("weir run checked.o -r in.pcap | tr -s ' '");
    for (const char* line : {"checked.c:11 invariant books->opened == books->closed held\n",
                             "checked.c:15 precondition length >= 14 held\n",
                             "checked.c:19 postcondition shop.closed > 0 held\n", "checked.c:26 probe reached 6 times",
                             "checked.c:28 assert length != 46 failed 2 times, first with length=46 40 - length=-6\n",
                             "checked.c:29 profile length < 1000 held\n", "\ncode: "})
        expect_contains(text, line);
}

void an_invariant_is_checked_on_an_early_return() {
    // Once as the fourth packet leaves, and twice for each of the last two.
    expect_contains(assertions_in(Workbench().output_of("weir run checked.o -r in.pcap --json --set forgets=1")),
                    "invariant 11 5 {\"books->opened\":4}\n");
}

void a_report_can_be_expected_again() {
    const Workbench bench;
    bench.output_of("weir run checked.o -r in.pcap --json >was; weir run checked.o -r in.pcap --expect was");
    const Finished other = bench.run("weir run checked.o -r in.pcap --expect was --set forgets=1");
    expect_equal(other.status, 1);
    expect_contains(other.out + other.err, "assertions[0]");
}

void an_assertion_on_a_secret_tells_nothing() {
    const Workbench bench;
    Frames others = six_frames();
    for (std::string& frame : others) frame[42] = 'y';
    bench.write("other.pcap", whole_pcap_of(others));
    bench.write("p", "hooks = ['xdp']\nactions = ['observe']\n[release]\n'.data.secret_assertions' = ['owner']");
    const auto report = [&](const char* capture, const char* more) {
        return bench.output_of(
            fmt::format("weir run checked.o -r {} --json --set peeks=1 --policy p {}", capture, more));
    };
    expect_equal(report("in.pcap", ""), report("other.pcap", ""));
    expect_equal(assertions_in(report("in.pcap", "")), usual_assertions);
    expect_contains(assertions_in(report("in.pcap", "--as owner")), "assert 33 6 {\"byte\":120}");

    const Finished open = bench.run("weir run checked.o -r in.pcap --set peeks_openly=1 --policy p");
    expect_equal(open.status, 1);
    expect_contains(open.err, "checked.c:34");
    expect_contains(open.err, ".data.assertions");
}

void older_compilers_take_the_header() {
    const Workbench bench;
    bench.write("old.o", compile_bpf_file("tests/user/cli/run/programs/checked.c",
                                          {"clang-14", "-O2 -g -Wall -Wextra -Wshadow -Werror"}));
    expect_equal(assertions_in(bench.output_of("weir run old.o -r in.pcap --json")), usual_assertions);
}

void the_kernel_keeps_the_same_records() {
    require_root("to load programs");
    const Workbench bench;
    bench.write("p", "hooks = ['xdp']\nactions = ['observe']\nhold = ['.data.secret_assertions']");
    expect_equal(assertions_in(bench.output_of("weir run checked.o -r in.pcap --json --engine kernel --policy p")),
                 usual_assertions);
}

const Suite assertion_suite("user/cli/run/assertions", [] {
    return Cases{{"each kind is reported by line", each_kind_is_reported_by_line},
                 {"an invariant is checked on an early return", an_invariant_is_checked_on_an_early_return},
                 {"a report can be expected again", a_report_can_be_expected_again},
                 {"an assertion on a secret tells nothing", an_assertion_on_a_secret_tells_nothing},
                 {"older compilers take the header", older_compilers_take_the_header},
                 {"the kernel keeps the same records", the_kernel_keeps_the_same_records}};
});

}  // namespace
}  // namespace weir::test
