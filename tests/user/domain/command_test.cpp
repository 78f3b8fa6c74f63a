// weir domains, over captures.
#include <nlohmann/json.hpp>

#include "tests/support/test.hpp"
#include "tests/user/cli/run/workbench.hpp"
#include "tests/user/domain/cast.hpp"

namespace weir::test {
namespace {

Finished run_plan(const std::string& plan, std::string_view arguments) {
    const Workbench bench;
    write_cast(bench);
    bench.write("plan.toml", plan);
    return bench.run(fmt::format("weir domains plan.toml -r in.pcap {}", arguments));
}

/// With the bill's lines by domain.
nlohmann::json statement_for(const std::string& plan, std::string_view arguments = {}) {
    const Finished finished = run_plan(plan, fmt::format("--json {}", arguments));
    expect_equal(finished.status, 0, "the status, after " + finished.err);
    nlohmann::json statement = nlohmann::json::parse(finished.out);
    for (const auto& line : std::exchange(statement["bill"], nlohmann::json::object()))
        statement["bill"][line["domain"].get<std::string>()] = line;
    return statement;
}

const std::string root_line(open_root);

void each_keeps_to_its_account() {
    const nlohmann::json bill =
        statement_for("instructions = 100\n" + root_line + domain_table("own", "pass", "instructions = 5") +
                      domain_table("team", "", "instructions = 10") + domain_table("team/a", "pass") +
                      domain_table("team/b", "pass") + domain_table("free", "pass"))["bill"];
    const auto line = [&](const char* name) {
        const auto& found = bill[name];
        return fmt::format("{} {} {}", found["instructions"]["used"].dump(), found["instructions"]["left"].dump(),
                           found["skipped"].dump());
    };
    static_assert(pass_cost == 2);
    expect_equal(line("own"), "6 0 3", "one that overdraws by part of a packet");
    expect_equal(line("team/a"), "6 0 3");
    expect_equal(line("team/b"), "4 0 4");
    expect_equal(line("team"), "10 0 0");
    expect_equal(line("free"), "12 72 0");
    expect_equal(line("/"), "28 72 0");
}

void a_spent_domain_can_fail_closed() {
    const std::string closed =
        "instructions = 2\npolicy = { hooks = ['xdp'], actions = ['drop', 'observe'], when_spent = 'drop' }";
    expect_equal(statement_for(domain_table("a", "pass", closed))["reports"]["a"]["verdicts"].dump(),
                 R"({"XDP_DROP":5,"XDP_PASS":1})");
}

std::string grant_of_note(std::string_view writers, std::string_view readers) {
    return fmt::format("[[grant]]\nmap = 'note'\nwrite = [{}]\nread = [{}]\n", writers, readers);
}

void only_a_grant_shares_a_map() {
    // tc comes after XDP, wherever it is in the file.
    const std::string plan = root_line + domain_table("late", "tc") + domain_table("team") +
                             domain_table("team/a", "mark") + domain_table("team/b", "gate");
    const nlohmann::json apart = statement_for(plan),
                         joined = statement_for(plan + grant_of_note("'team/a'", "'team/b'"));
    expect_equal(apart["reports"]["team/b"]["verdicts"].dump(), R"({"XDP_PASS":6})");
    expect_equal(joined["reports"]["team/b"]["verdicts"].dump(), R"({"XDP_DROP":3,"XDP_PASS":3})");
    expect_equal(joined["reports"]["late"]["packets"].dump(), "3", "the packets that were not dropped");
    const auto saving = [&](const char* name) {
        return apart["bill"][name]["memory"]["used"].get<int>() - joined["bill"][name]["memory"]["used"].get<int>();
    };
    expect(saving("team/a") == 8 && saving("team/b") == 8 && saving("team") == 8, "the granter to pay, once");
}

std::string policy_line(std::string_view more) {
    return fmt::format("policy = {{ hooks = ['xdp'], actions = ['observe', 'drop', 'modify'], {} }}", more);
}

const std::string spy_table = domain_table("spy", "spy", policy_line("release = { note = ['ann'] }"));

void a_secret_reaches_only_its_recipient() {
    const std::string plan = spy_table + domain_table("b", "copy", policy_line("release = { copy = ['ann'] }")) +
                             grant_of_note("'spy'", "'b'");
    expect_equal(statement_for(plan)["reports"]["b"]["maps"].dump(), "{}");
    const nlohmann::json maps = statement_for(plan, "--as ann")["reports"]["b"]["maps"];
    expect_equal(maps["copy"][0]["value"].dump(), R"("78")");
    expect(!maps.contains("note"), "the reader to show nothing that its own policy does not release");
}

struct BadPlan {
    std::string name;
    std::string plan;
    int status;
    std::string message;
};

std::vector<BadPlan> bad_plans() {
    const std::string a_marks = root_line + domain_table("a", "mark"), a_to_b = grant_of_note("'a'", "'b'");
    const std::string spy_to_b = grant_of_note("'spy'", "'b'");
    return {
        {"a reader writes", a_marks + domain_table("b", "mark") + a_to_b, 1, "the grant of note is only to read"},
        {"a secret decides a verdict", root_line + spy_table + domain_table("b", "gate") + spy_to_b, 1,
         "secret can shape the verdict"},
        {"a secret is copied out", root_line + spy_table + domain_table("b", "copy") + spy_to_b, 1,
         "can shape the map copy"},
        {"a secret is released to another",
         spy_table + domain_table("b", "copy", policy_line("release = { copy = ['bob'] }")) + spy_to_b, 1,
         "b lets copy out more widely than spy does note"},
        {"the writer has no secrets",
         root_line + domain_table("a", "mark", policy_line("secret = []")) + domain_table("b", "copy") + a_to_b, 1,
         "the grant of note can bring in what this policy calls secret"},
        {"untrusted data decides a verdict",
         root_line + domain_table("a", "mark", policy_line("untrusted = ['map:note']")) + domain_table("b", "gate") +
             a_to_b,
         1, "untrusted can shape the verdict"},
        {"headers are rewritten for another",
         root_line + domain_table("b", "tc") + domain_table("a", "scribble", policy_line("secret = []")), 1,
         "a is refused: it runs before b, and could rewrite"},
        {"the types differ", a_marks + domain_table("b", "wide") + a_to_b, 2, "is 8 in mark.s, but 16 in wide.s"},
        {"a holder lacks the map", a_marks + domain_table("b", "pass") + a_to_b, 2, "pass.s has no such map"},
        {"a holder is misspelt", a_marks + domain_table("bee", "gate") + grant_of_note("'a'", "'bea'"), 2,
         "plan.toml:13: \"bea\" is not a domain with a program"},
        {"a map is granted twice", a_marks + domain_table("b", "gate") + a_to_b + a_to_b, 2, "granted note already"},
        {"more is given than there is",
         "instructions = 9\n" + root_line + domain_table("a", "pass", "instructions = 5") +
             domain_table("b", "pass", "instructions = 5"),
         2, "domain b: it needs 5 instructions, and / has 4 left"},
        {"the maps do not fit", root_line + domain_table("a", "mark", "memory = 7"), 2,
         "domain a: it needs 8 bytes, and it has 7 left"},
        {"a parent is missing", root_line + domain_table("a/b", "pass"), 2, "plan.toml:3: there is no domain \"a\""},
        {"a name is taken", a_marks + domain_table("a"), 2, "an earlier domain has that name"},
        {"a name is not plain", root_line + domain_table("a b", "pass"), 2, "cannot name a domain"},
        {"a key is misspelt", root_line + domain_table("a", "pass", "memroy = 1"), 2, "did you mean \"memory\""},
        {"a hook is misspelt", root_line + domain_table("a", "pass", "hook = 'xpd'"), 2,
         "plan.toml:5: hook xpd: there is no such hook"},
        {"there is no policy", domain_table("a", "pass"), 2, "a has a program but no policy"},
    };
}

void check_bad_plan(const BadPlan& bad) {
    const Finished finished = run_plan(bad.plan, "");
    expect_contains(finished.err, bad.message);
    expect_equal(finished.status, bad.status, "the status");
    expect_equal(finished.out, "", "the output");
}

void runs_the_example() {
    const Workbench bench;
    bench.write("example.toml", read_file("filters/domains.toml"));
    const std::string text = bench.output_of(fmt::format(
        "ln -s '{}' build && mkdir filters && mv example.toml filters && weir domains filters/example.toml -r in.pcap",
        std::filesystem::canonical("/proc/self/exe").parent_path().string()));
    expect_contains(text, "domain guests/flows: count_flows");
    expect_contains(text, "\n  security/block ");
}

const Suite bad_plans_suite("domains/refusals", [] { return rows(bad_plans(), check_bad_plan); });
const Suite command_suite("domains/captures", [] {
    return Cases{
        {"each keeps to its account", each_keeps_to_its_account},
        {"a spent domain can fail closed", a_spent_domain_can_fail_closed},
        {"only a grant shares a map", only_a_grant_shares_a_map},
        {"a secret reaches only its recipient", a_secret_reaches_only_its_recipient},
        {"runs the example", runs_the_example},
    };
});

}  // namespace
}  // namespace weir::test
