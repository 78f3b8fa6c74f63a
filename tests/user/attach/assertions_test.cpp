// kernel/weir_assert.h at a hook.
#include "tests/user/attach/site.hpp"

namespace weir::test {
namespace {

void assertions_work_in_a_hardened_kernel() {
    const Site site;
    site.folder().write("p", "hooks = ['xdp']\nactions = ['observe']\nhold = ['.data.secret_assertions']");
    Attached checked(site, fmt::format("$PROGRAMS/checked.o --dev near --policy {} --set peeks=1 --set forgets=1",
                                       (site.folder() / "p").string()));
    site.send("far", udp_frames({46, 60, 46, 47}));
    expect_contains(site.output_of("weir maps"), "failed 2 times, first with length=46 40 - length=-6");

    const nlohmann::json report = checked.report();
    std::string counts;
    for (const auto& one : report.at("assertions"))
        counts += fmt::format("{}={} ", one["kind"].get<std::string>(), one.value("failures", one.value("count", 0)));
    expect_equal(counts, "invariant=1 precondition=0 postcondition=0 probe=4 assert=2 profile=0 assert=0 ");
    expect(report["assertions"][3]["first_ns"] > 0, "the probe to have a time");
    expect_equal(report["code"].get<std::string>().size(), size_t{16});
    expect_equal(report["withheld"].dump(), R"([".data.secret_assertions"])");
}

const Suite attach_assertion_suite("attach live: assertions", [] {
    return Cases{{"assertions work in a hardened kernel", assertions_work_in_a_hardened_kernel}};
});

}  // namespace
}  // namespace weir::test
