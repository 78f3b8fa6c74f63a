// The least policy, the example policies, and admission by certificates, on the programs that are built beforehand.
#include "user/policy/least_policy.hpp"

#include <filesystem>

#include "tests/support/test.hpp"
#include "user/object/assembly_file.hpp"
#include "user/policy/clearance.hpp"
#include "user/policy/policy_file.hpp"
#include "user/policy/proof_book.hpp"

namespace weir::test {
namespace {

std::vector<Program> built_object(const std::string& name) {
    Input input(std::filesystem::canonical("/proc/self/exe").parent_path() / (name + ".o"));
    const ProgramFile file = read_program_file(input);
    std::vector<Program> programs;
    for (const Object::Entry& entry : file.object.programs) programs.push_back(entry.program);
    return programs;
}

std::string objection_to(const Program& program, const Policy& policy, const Prover& prover = verify) {
    const auto outcome = admit({&program, 1}, policy, {.prover = prover});
    const auto* denial = std::get_if<Denial>(&outcome);
    return denial ? denial->refusal.cause : "";
}

std::vector<Policy> each_with_a_grant_less(const Policy& policy) {
    std::vector<Policy> all;
    const auto copy = [&]() -> Policy& { return all.emplace_back(policy); };
    for (uint8_t bit = 1; bit < 16; bit *= 2) {
        if (policy.hooks & bit) copy().hooks ^= bit;
        if (policy.actions & bit) copy().actions ^= bit;
    }
    for (const std::string& name : policy.helpers.value()) copy().helpers->erase(name);
    for (const std::string& name : policy.map_kinds.value()) copy().map_kinds->erase(name);
    for (const std::string& name : policy.held) copy().held.erase(name);
    --copy().max_instructions;
    if (policy.max_memory > 0) --copy().max_memory;
    if (policy.secret.parts == 0) copy().secret.parts = payload_part;
    if (!policy.hardened) copy().hardened = true;
    return all;
}

Policy expect_least(const Program& program) {
    const auto outcome = least_policy(std::span(&program, 1));
    if (const auto* denial = std::get_if<Denial>(&outcome)) fail_test(denial->refusal.cause);
    Policy pasted = policy_from(Setting::parse(text_of(std::get<Policy>(outcome)), "least"));
    expect_equal(objection_to(program, pasted), "", "the objection");
    for (const Policy& less : each_with_a_grant_less(pasted))
        expect(!objection_to(program, less).empty(), program.name + " to be refused by\n" + text_of(less));
    return pasted;
}

struct BuiltObject {
    const char* name;
};
constexpr BuiltObject built_objects[] = {{"filters/flows"},         {"filters/blocklist"},   {"filters/syn_limit"},
                                         {"filters/rewrite"},       {"filters/retransmits"}, {"attach-programs/meter"},
                                         {"attach-programs/reader"}};

struct Needy {
    const char* name;
    const char* source;
    const char* line;  ///< Of its policy.
};
constexpr Needy needy[] = {
    {"an observer", ".hook xdp\nmov r0, 2; exit", R"(actions = ["observe"])"},
    {"sending back", ".hook xdp\nmov r0, 3; exit", R"(actions = ["redirect"])"},
    {"any verdict", ".hook xdp\nldxw r0, [r1+12]; exit", R"(actions = ["drop", "redirect"])"},
    {"a drop that only one path after another rules out",
     ".hook xdp\nldxw r2, [r1+12]; mov r0, 2; mov r3, 5; mov r4, 7; jeq r2, 0, +2; mov r3, 7; mov r4, 5;"
     "jne r3, r4, +1; mov r0, 1; exit",
     R"(actions = ["observe"])"},
    {"marking", ".hook tc\nmov r0, 0; stxw [r1+8], r0; exit", R"(actions = ["modify"])"},
    {"a verdict by the payload", ".hook socket\nldxw r0, [r1+68]; exit", "secret = []"},
    {"logging",
     ".hook xdp\n.map text array key 4 value 2 entries 1 global frozen data 65 0\n"
     "lddw r1, map_value 0; mov r2, 2; call 6; mov r0, 2; exit",
     "harden = false"},
};

/// The original, the confined and the finished program. A verdict that it needs takes no search to find.
void three_proofs_suffice() {
    for (const char* name : {"filters/flows", "filters/syn_limit"}) {
        int proofs = 0;
        const auto counting = [&](Program program, const Constraints& constraints) {
            ++proofs;
            return verify(std::move(program), constraints);
        };
        expect(std::holds_alternative<Policy>(least_policy(built_object(name), {.prover = counting})), "a policy");
        expect_equal(proofs, 3, name);
    }
}

struct Example {
    const char* name;
    std::vector<std::string> admitted;
    std::vector<std::string> refused;
};

void example_draws_its_line(const Example& example) {
    Input input(fmt::format("filters/policies/{}.toml", example.name));
    const Policy policy = read_policy(input);
    for (const std::string& name : example.admitted)
        expect_equal(objection_to(built_object("filters/" + name).front(), policy), "", name);
    for (const std::string& name : example.refused)
        expect_contains(objection_to(built_object("filters/" + name).front(), policy), "policy");
}

void a_book_replays_admission() {
    const Program program = built_object("filters/flows").front();
    Policy policy{.hooks = at_xdp, .actions = observes};
    ProofBook written;
    const auto recorded = admit({&program, 1}, policy, {.prover = written.recorder()});
    std::vector<uint8_t> bytes = written.bytes();
    const ProofBook book = ProofBook::read(bytes, "book");
    const auto replayed = admit({&program, 1}, policy, {.prover = book.replayer()});
    expect(std::get<Admission>(replayed).programs[0].program().slots ==
               std::get<Admission>(recorded).programs[0].program().slots,
           "the same code");

    expect_contains(objection_to(built_object("filters/talkers").front(), policy, book.replayer()), "another program");
    policy.max_instructions = 10;
    expect_contains(objection_to(program, policy, book.replayer()), "max_instructions");
    for (size_t size = 0; size < bytes.size(); size += 1 + size / 16)
        expect_error([&] { ProofBook::read(std::span(bytes).first(size), "book"); }, "cut short");
    bytes.push_back(0);
    expect_error([&] { ProofBook::read(bytes, "book"); }, "something follows");
}

void maps_are_inherited_only_by_as_strict_a_keeper() {
    const auto under = [](const Policy::Data& secret, Labels labels) {
        return Oversight{Policy{.secret = secret}, {labels}};
    };
    const Oversight plain = under({payload_part}, 0), shaped = under({payload_part}, secret_label);
    expect(plain.may_inherit(0, plain, 0) && shaped.may_inherit(0, plain, 0) && shaped.may_inherit(0, shaped, 0) &&
               shaped.may_inherit(0, {}, 0) && Oversight().may_inherit(0, {}, 0),
           "those to be kept");
    expect(!plain.may_inherit(0, shaped, 0) && !Oversight().may_inherit(0, shaped, 0), "no secret to become public");
    expect(!plain.may_inherit(0, under({payload_part}, untrusted_label), 0), "nothing untrusted to become trusted");
    expect(!plain.may_inherit(0, {}, 0) && !under({all_parts}, 0).may_inherit(0, plain, 0) &&
               !under({payload_part, {"keys"}}, 0).may_inherit(0, plain, 0),
           "nothing to be kept that was gathered before it was secret");
}

/// The C library shows this message too, so it names no flag.
void only_what_is_held_is_approved() {
    const Secrecy secrecy{{{"names", {.recipients = {"audit"}}}}};
    expect_error([&] { secrecy.check({.approved = {"names"}}); },
                 "map names: the policy does not hold it for approval; ask for it as audit");
}

const Suite least_suite("user/policy/least", [] {
    Cases cases = rows(built_objects, [](const BuiltObject& object) {
        for (const Program& program : built_object(object.name)) expect_least(program);
    });
    for (Case& one : rows(needy, [](const Needy& row) {
             expect_contains(text_of(expect_least(read_assembly(row.source, "needy"))), row.line);
         }))
        cases.push_back(std::move(one));
    cases.push_back({"three proofs suffice", three_proofs_suffice});
    return cases;
});

const Suite examples_suite("user/policy/examples", [] {
    const Example examples[] = {
        {"observer", {"flows", "talkers", "retransmits"}, {"blocklist", "rewrite", "dns_names"}},
        {"firewall", {"blocklist", "syn_limit"}, {"flows", "rewrite"}},
        {"dns_audit", {"dns_names"}, {"checksums"}},
        {"translator", {"rewrite"}, {"blocklist"}}};
    return rows(examples, example_draws_its_line);
});

const Suite oversight_suite("user/policy/oversight", [] {
    return Cases{{"a book replays admission", a_book_replays_admission},
                 {"only what is held is approved", only_what_is_held_is_approved},
                 {"maps are inherited only by as strict a keeper", maps_are_inherited_only_by_as_strict_a_keeper}};
});

}  // namespace
}  // namespace weir::test
