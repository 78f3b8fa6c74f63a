#include "user/policy/policy_file.hpp"

#include "tests/support/test.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

Policy policy_in(std::string_view text) { return policy_from(Setting::parse(text, "p.toml")); }

constexpr std::string_view every_key = R"(hooks = ["xdp", "cgroup"]
actions = ["observe", "drop", "redirect"]
helpers = ["map_lookup_elem"]
maps = ["array", "hash"]
secret = ["payload", "ports", "map:keys"]
untrusted = ["addresses", "map:hints"]
hold = [".bss"]
max_instructions = 2000
max_memory = "3MiB"
allowance = 7
when_spent = "drop"
harden = false

[release]
".data" = ["a", "b"]
"map:hold" = []
)";

void every_key_is_read_and_written() {
    const Policy expected{.hooks = at_xdp | at_cgroup,
                          .actions = observes | drops | steers,
                          .helpers = Policy::Names{"map_lookup_elem"},
                          .map_kinds = Policy::Names{"hash", "array"},
                          .secret = {payload_part | port_part, {"keys"}},
                          .untrusted = {address_part, {"hints"}},
                          .released = {{".data", {"a", "b"}}, {"hold", {}}},
                          .held = {".bss"},
                          .max_instructions = 2000,
                          .max_memory = 3 << 20,
                          .allowance = 7,
                          .fails_closed = true,
                          .hardened = false};
    expect(policy_in(every_key) == expected, "the policy that it states");
    expect_equal(text_of(expected), every_key);
}

void an_empty_file_grants_nothing() {
    const Policy policy = policy_in("");
    expect(policy.hooks == 0 && policy.actions == 0, "no grant");
    expect(policy.secret.parts == payload_part && policy.hardened && policy.allowance == UINT64_MAX, "the defaults");
}

void takes_files_as_people_save_them() {
    const Policy clean = policy_in("hooks = [\"xdp\"]\nhelpers = [\"loop\"]\n");
    for (const char* text : {"\xef\xbb\xbfhooks = [\"xdp\"]\r\nhelpers = [\"loop\"]",
                             "\t hooks=[ 'xdp', 'xdp', ] # a note\n\nhelpers = [\n\"bpf_loop\"\n]\n"})
        expect(policy_in(text) == clean, text);
}

void reads_sizes() {
    constexpr std::pair<const char*, uint64_t> sizes[] = {
        {"4096", 4096},       {"'4096'", 4096}, {"'32MiB'", 32 << 20}, {"'32 mib'", 32 << 20}, {"'1.5GiB'", 3ULL << 29},
        {"'2MB'", 2'000'000}, {"'0B'", 0}};
    for (const auto& [text, bytes] : sizes) expect_equal(policy_in("max_memory = "s + text).max_memory, bytes, text);
    for (const char* text : {"'32M'", "'-1B'", "'MiB'", "'1,5MiB'", "'infB'", "'nanB'", "'99999999999TiB'", "''"})
        expect_error([&] { policy_in("max_memory = "s + text); }, "is not a size");
}

struct Slip {
    const char* name;
    std::string text;
    const char* message;
};

std::vector<Slip> slips() {
    std::string deep = "a";
    while (deep.size() < 200'000) deep += ".a";
    return {
        {"a misspelt key", "\nhoks = []", R"(p.toml:2: there is no key "hoks"; did you mean "hooks"?)"},
        {"an unknown table", "[policy]\nhooks = []", R"(p.toml:1: there is no key "policy"; choose from hooks, )"},
        {"a misspelt value", "actions = [\n'observe',\n'dorp']",
         R"(p.toml:3: "dorp" is not an action; did you mean "drop"?)"},
        {"capitals", "hooks = ['XDP']", R"(did you mean "xdp"?)"},
        {"a misspelt secret", "secret = ['payloads']", R"(did you mean "payload"?)"},
        {"a map without its prefix", "secret = ['blocked']", R"(or "map:NAME")"},
        {"a prefix without its map", "secret = ['map: keys']", "needs a name"},
        {"a misspelt helper", "helpers = ['bpf_ktime_get_nss']", R"(did you mean "ktime_get_ns"?)"},
        {"a misspelt kind", "maps = ['ringbuff']", R"(did you mean "ringbuf"?)"},
        {"a word for a list", "hooks = 'xdp'", R"(write hooks = ["xdp"])"},
        {"a quoted number", "allowance = '5'", "takes a whole number"},
        {"a negative number", "max_instructions = -1", "cannot be negative"},
        {"a word for a flag", "harden = 'no'", "true or false"},
        {"a size without quotes", "max_memory = 32MiB", "sizes need quotes"},
        {"curly quotes", "hooks = [\u201cxdp\u201d]", "use straight quotes"},
        {"YAML", "hooks: [xdp]", "write key = value"},
        {"a key twice", "secret = []\nsecret = []", "p.toml:2: this is not TOML"},
        {"a rule after [release]", "[release]\na = []\nsecret = ['ports']", "p.toml:3: under [release]"},
        {"failing closed without dropping", "when_spent = 'drop'", R"(add "drop" to actions)"},
        {"UTF-16", "\xff\xfeh\0"s, "save it as UTF-8"},
        {"Latin-1", "# caf\xe9 \n", "save it as UTF-8"},
        {"deep keys", deep + " = 1", "the limit on nested keys"},
        {"deep lists", "a = " + std::string(100'000, '['), "nested"},
        {"a large file", std::string(Setting::max_file_size + 1, '#'), "over the limit"},
    };
}

const Suite policy_file_suite("user/policy/file", [] {
    Cases cases = rows(slips(), [](const Slip& slip) { expect_error([&] { policy_in(slip.text); }, slip.message); });
    cases.insert(cases.end(), {{"every key is read and written", every_key_is_read_and_written},
                               {"an empty file grants nothing", an_empty_file_grants_nothing},
                               {"it takes files as people save them", takes_files_as_people_save_them},
                               {"it reads sizes", reads_sizes}});
    return cases;
});

}  // namespace
}  // namespace weir::test
