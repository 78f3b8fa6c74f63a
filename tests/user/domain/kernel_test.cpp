// weir domains, on an interface of the test's own.
#include "tests/support/test.hpp"
#include "tests/user/attach/site.hpp"
#include "tests/user/domain/cast.hpp"

namespace weir::test {
namespace {

/// "used left skipped state".
std::string billed(const nlohmann::json& statement, std::string_view domain) {
    for (const auto& line : statement["bill"])
        if (line["domain"] == domain)
            return fmt::format("{} {} {} {}", line["instructions"]["used"].dump(), line["instructions"]["left"].dump(),
                               line["skipped"].dump(), line["state"].get<std::string>());
    fail_test(fmt::format("the bill lacks {}", domain));
}

void ends_a_subtree_and_returns_what_it_held() {
    const Site site;
    write_cast(site.folder());
    site.folder().write("plan.toml", std::string(open_root) + domain_table("team", "", "instructions = 106") +
                                         domain_table("team/rich", "", "instructions = 100") +
                                         domain_table("team/rich/a", "pass") + domain_table("team/poor", "pass") +
                                         domain_table("mark", "mark") + domain_table("gate", "gate") +
                                         domain_table("late", "tc") +
                                         "[[grant]]\nmap = 'note'\nwrite = 'mark'\nread = 'gate'\n");
    const std::string folder = site.folder() / "";
    Capture command(site, fmt::format("weir domains {0}plan.toml --dev near --control {0}sock --json", folder),
                    "attached ");
    const Frames frames = udp_frames({60, 60, 60, 60});
    site.send("far", frames);
    const nlohmann::json before = site.json_of("weir domains --control sock --json");
    expect_equal(billed(before, "team/rich"), "8 92 0 active");
    expect_equal(billed(before, "team/poor"), "6 0 1 spent");
    expect_equal(billed(before, "late"), "4 null 0 active", "the bill of one that the gate sends every other packet");

    expect_equal(billed(site.json_of("weir domains --control sock --end team/rich --json"), "team/rich/a"),
                 "8 0 0 ended");
    expect_contains(site.folder().run("weir domains --control sock --end team/pour").err, "did you mean \"team/poor\"");
    site.send("far", frames);
    expect_equal(site.output_of("weir list | grep -c team/"), "1\n", "the team's attachments");

    const Finished finished = command.stop(SIGINT);
    expect_equal(finished.status, 0, "the status, after " + finished.err);
    const auto last = nlohmann::json::parse(finished.out);
    expect_equal(billed(last, "team/poor"), "14 84 1 active");
    expect_equal(billed(last, "team"), "22 84 0 active");
    expect_equal(last["reports"]["team/rich/a"]["packets"].dump(), "4");
    expect_equal(last["reports"]["gate"]["verdicts"].dump(), R"({"XDP_DROP":4,"XDP_PASS":4})");
    expect(!std::filesystem::exists(site.folder() / "sock"), "the socket to be gone");
}

void senders_on_several_cpus_overdraw_only_by_the_slack() {
    constexpr unsigned allowance = 601, senders = 2, packets = 400;
    const Site site;
    write_cast(site.folder());
    site.folder().write("plan.toml", fmt::format("instructions = {}\n{}", allowance, open_root) +
                                         domain_table("a", "pass") + domain_table("b", "pass"));
    Capture command(site, fmt::format("weir domains {} --dev near --json", (site.folder() / "plan.toml").string()),
                    "attached ");
    const Frames frames = udp_frames(std::vector<size_t>(packets, 60));
    std::array<std::future<void>, senders> sending;
    for (auto& sender : sending) sender = std::async(std::launch::async, [&] { site.send("far", frames); });
    for (auto& sender : sending) sender.get();

    const auto last = nlohmann::json::parse(command.stop(SIGINT).out);
    const nlohmann::json& bill = last["bill"];
    const unsigned used = bill[0]["instructions"]["used"];
    expect(used >= allowance && used < allowance + senders * pass_cost, fmt::format("{} to be within the slack", used));
    expect_equal(used / pass_cost + bill[1]["skipped"].get<unsigned>() + bill[2]["skipped"].get<unsigned>(),
                 2 * last["reports"]["a"]["packets"].get<unsigned>(), "the runs that were billed or skipped");
}

void detaching_a_program_ends_its_domain() {
    const Site site;
    write_cast(site.folder());
    site.folder().write("plan.toml", std::string(open_root) + domain_table("a", "pass") + domain_table("a/b", "tc"));
    Capture command(site, fmt::format("weir domains {} --dev near --json", (site.folder() / "plan.toml").string()),
                    "attached ");
    site.output_of("weir detach a");
    const Finished finished = command.wait();
    expect_contains(finished.err, "the domain a has ended");
    expect_equal(billed(nlohmann::json::parse(finished.out), "a/b"), "0 0 0 ended");
}

const Suite kernel_suite("domains live", [] {
    return Cases{
        {"ends a subtree and returns what it held", ends_a_subtree_and_returns_what_it_held},
        {"senders on several CPUs overdraw only by the slack", senders_on_several_cpus_overdraw_only_by_the_slack},
        {"detaching a program ends its domain", detaching_a_program_ends_its_domain},
    };
});

}  // namespace
}  // namespace weir::test
