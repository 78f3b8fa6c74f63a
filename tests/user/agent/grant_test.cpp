#include "tests/support/test.hpp"
#include "user/agent/admit.hpp"
#include "user/policy/policy_file.hpp"

namespace weir::test {
namespace {

struct Granting {
    const char* name;
    const char* host;
    const char* permits;
    const char* granted;
    bool is_symmetric = true;
};

constexpr Granting grantings[] = {
    {"hooks in common", "hooks = ['xdp', 'tc']", "hooks = ['tc', 'socket']", "hooks = ['tc']"},
    {"each action includes observing", "actions = ['drop']", "actions = ['modify']", "actions = ['observe']"},
    {"no action is none", "", "actions = ['observe']", ""},
    {"helpers that both name", "helpers = ['loop', 'redirect']", "helpers = ['loop']", "helpers = ['loop']"},
    {"no helper that a default denies", "", "helpers = ['loop', 'trace_printk']", "helpers = ['loop']"},
    {"no map that a default denies", "", "maps = ['hash', 'devmap']", "maps = ['hash']"},
    {"all secrets", "secret = ['ports', 'map:a']", "", "secret = ['payload', 'ports', 'map:a']"},
    {"all that is untrusted", "untrusted = ['ports']", "untrusted = ['map:a']", "untrusted = ['ports', 'map:a']"},
    {"the lower limits", "max_instructions = 5\nallowance = 9", "max_memory = 7",
     "max_instructions = 5\nmax_memory = 7\nallowance = 9"},
    {"hardening if either wants it", "harden = false", "", ""},
    {"no hardening if neither does", "harden = false", "harden = false", "harden = false"},
    {"failing closed only if both do", "actions = ['drop']\nwhen_spent = 'drop'", "actions = ['drop']",
     "actions = ['observe', 'drop']"},
    {"no secrets in a map that one keeps public", "release.a = ['alice']", "hold = ['b']", ""},
    {"a release to the owner alone", "release.a = ['alice', 'bob']", "hold = ['a']", "release.a = ['alice']", false},
    {"no release to another name", "release.a = ['bob']", "release.a = ['alice']", "hold = ['a']", false},
    {"no release of what the host holds", "hold = ['a']", "secret = []", "hold = ['a']", false},
    {"a release by a host with no secrets", "secret = []", "hold = ['a']", "release.a = ['alice']", false},
};

void check_granting(const Granting& row) {
    const auto policy = [](const char* text) { return policy_from(Setting::parse(text, "policy.toml")); };
    const std::string expected = text_of(policy(row.granted));
    expect_equal(text_of(agent::grant(policy(row.host), policy(row.permits), "alice")), expected, "the grant");
    if (row.is_symmetric)
        expect_equal(text_of(agent::grant(policy(row.permits), policy(row.host), "alice")), expected, "its mirror");
}

const Suite grant_suite("user/agent/grant", [] { return rows(grantings, check_granting); });

}  // namespace
}  // namespace weir::test
