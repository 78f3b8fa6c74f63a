// --policy, --sandbox and certificates, as a user gives them to `weir verify` and `weir run`.
#include "tests/support/test.hpp"
#include "tests/user/cli/run/workbench.hpp"

namespace weir::test {
namespace {

/// The payload of `six_frames` starts at byte 42, and is all 'x', which is 120.
constexpr std::string_view policy_prelude = R"sh(
built=$(dirname "$(command -v weir)")
flows=$built/filters/flows.o
reader="$built/attach-programs/reader.o --program reader"
policy() { printf '%s\n' 'hooks = ["xdp"]' 'actions = ["observe"]' "$@" >p; }
secrets() { policy "$@" 'hold = ["notes"]' '[release]' 'initials = ["owner"]'; }
go() { weir run -r in.pcap --policy p "$@"; }
printf '%s\n' '.hook xdp' 'ldxw r1, [r1]' 'ldxb r0, [r1+45]' 'mov r0, 2' exit >unchecked
printf '%s\n' '.hook xdp' '.map keys hash key 4 value 4 entries 4' 'mov r0, 2' exit >keyed
)sh";

struct PolicyUse {
    const char* name;
    const char* script;
    int status;
    std::vector<const char*> shown;  ///< On either stream.
    std::vector<const char*> hidden = {};
};

std::vector<PolicyUse> policy_uses() {
    return {
        {"the least policy can be pasted",
         "weir verify $flows | tail -n +2 >p; cat p; go $flows",
         0,
         {R"(maps = ["hash"])", "XDP_PASS"}},
        {"and is in the JSON", "weir verify $flows --json", 0, {R"("policy": "hooks = [\"xdp\"]\nactions)"}},
        {"a refusal names the rule and the line",
         "policy 'helpers = [\"xdp_load_bytes\", \"map_lookup_elem\", \"map_update_elem\"]'; weir verify $reader "
         "--policy p",
         1,
         {"reader.c:26:", "bpf_ringbuf_output, which is not among the policy's helpers"}},
        {"run refuses alike",
         "policy 'max_instructions = 3'; go $flows",
         1,
         {"count_flows is rejected", "max_instructions is 3"}},
        {"a slip in the policy is an error", "policy 'secrets = []'; go $flows", 2, {"p:3: there is no key"}},
        {"maps are charged before they are made",
         "policy; sed -i 's/value 4 entries 4/value 4096 entries 100000000/' keyed; go keyed",
         1,
         {"max_memory"}},
        {"the bill is shown, and the ledger is not",
         "policy; go $flows",
         0,
         {"bill: ", "flows: hash"},
         {"weir.ledger"}},
        {"packets pass once the allowance is spent",
         "policy 'allowance = 5'; go keyed",
         0,
         {"bill: 6 instructions, of an allowance of 5; 3 packets skipped", "100.0%"}},
        {"or are dropped",
         "policy 'allowance = 5' \"when_spent = 'drop'\"; sed -i s/observe/drop/ p; go keyed --json",
         0,
         {R"("XDP_DROP": 3)", R"("skipped": 3)"}},
        {"stops are counted by line",
         "secrets; go $reader --set peeks=1 --set peeked_offset=43",
         0,
         {"6  reader.c:34"}},
        {"secrets are withheld",
         "secrets; go $reader; go $reader --json --as stranger",
         0,
         {"initials: withheld", "--as owner", "--approve notes", R"("seen":6)"},
         {"120", "78000000"}},
        {"but from their recipient", "secrets; go $reader --json --as owner", 0, {R"("key":120)"}, {"78000000"}},
        {"or once approved", "secrets; go $reader --json --approve notes", 0, {"78000000"}, {R"("key":120)"}},
        {"only what is held can be approved", "secrets; go $reader --approve initials", 2, {"does not hold"}},
        {"--expect cannot probe them",
         R"(secrets; echo '{"maps": {"initials": []}}' >e; go $reader --expect e)",
         2,
         {"initials is withheld"},
         {"120"}},
        {"nor events",
         R"(secrets; echo '{"events": {"notes": []}}' >e; go $reader --expect e)",
         2,
         {"notes is withheld"}},
        {"a report under a policy can be expected", "secrets; go $reader --json >e; go $reader --expect e", 0, {}},
        {"paths are withheld too",
         "secrets; go $reader --as owner --trace 1 || go $reader --coverage c || ls c",
         2,
         {"--trace: it would show", "--coverage: it would show"}},
        {"but from one who may see all",
         "secrets; go $reader --as owner --approve notes --trace 1",
         0,
         {"ringbuf_output(notes)"},
         {"weir.ledger"}},
        {"a host's secret map is withheld",
         R"(policy 'secret = ["map:keys"]'
            echo '{"maps": {"keys": [{"key": "00000001", "value": "00004242"}]}}' >m; go keyed --maps m)",
         0,
         {"keys: withheld"},
         {"4242"}},
        {"and must exist", R"(policy 'secret = ["map:kyes"]'; go keyed)", 2, {R"(did you mean "keys"?)"}},
        {"targets that --maps names are admitted",
         R"(echo '{"maps": {"next": [{"key": 0, "value": "translator"}]}}' >m; policy; sed -i s/xdp/tc/ p
            go ${reader% *} caller && go ${reader% *} caller --maps m)",
         1,
         {"TC_ACT_UNSPEC", "translator is rejected", "\"modify\""}},
        {"verify judges targets too",
         "policy; weir verify chain.o --program start --policy p",
         1,
         {"start is rejected, with its tail calls' target"}},
        {"the sandbox guards what is unproven",
         "! weir verify unchecked && weir verify unchecked --sandbox && weir run unchecked -r in.pcap --sandbox",
         0,
         {"3  unchecked:3"},
         {"bill", "weir.ledger"}},
        {"and lifts no secret", "policy; go unchecked --sandbox", 0, {"bill", "unchecked:3"}},
        {"a certificate is checked", "weir verify $flows --certify c && weir verify $flows --certificate c", 0, {}},
        {"under a policy too",
         "policy; weir verify $flows --policy p --certify c && weir verify $flows --policy p --certificate c",
         0,
         {}},
        {"it proves no other program",
         "weir verify $flows --certify c; weir verify keyed --certificate c",
         1,
         {"for another program"}},
        {"none is written for a refusal", "weir verify unchecked --certify c; ls c", 2, {"No such file"}},
        {"nor over the policy", "policy; weir verify keyed --policy p --certify p", 2, {"is being read"}},
        {"nor are packets", "policy; go keyed -w p; head -1 p", 0, {"is being read", "hooks"}},
        {"a damaged one is an error", "weir verify keyed --certificate keyed", 2, {"it is not a certificate"}},
    };
}

void check_use(const PolicyUse& use) {
    const Finished finished = Workbench().run(std::string(policy_prelude) + use.script);
    const std::string all = finished.out + finished.err;
    for (const char* part : use.shown) expect_contains(all, part);
    for (const char* part : use.hidden) expect(all.find(part) == all.npos, fmt::format("no {} in\n{}", part, all));
    expect_equal(finished.status, use.status, "the status, after " + all);
}

void engines_enforce_alike() {
    require_root("the kernel engine");
    const Workbench bench;
    for (const char* script : {"secrets 'allowance = 2000'; go $reader --as owner",
                               "secrets; go $reader --set peeks=1 --set peeked_offset=43", "policy; go $flows",
                               "weir run -r in.pcap unchecked --sandbox"}) {
        const auto report = [&](const char* engine) {
            return bench.output_of(fmt::format("{}{} --json --engine {}", policy_prelude, script, engine));
        };
        const std::string reference = report("interpreter");
        for (const char* engine : {"jit", "kernel"}) expect_equal(report(engine), reference, engine);
    }
}

const Suite policy_uses_suite("cli/run/policy", [] {
    Cases cases = rows(policy_uses(), check_use);
    cases.push_back({"the engines enforce alike", engines_enforce_alike});
    return cases;
});

}  // namespace
}  // namespace weir::test
