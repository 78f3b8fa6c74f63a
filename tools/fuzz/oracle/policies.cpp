#include "tools/fuzz/oracle/policies.hpp"

#include <fmt/ranges.h>
#include <linux/bpf.h>

#include <algorithm>

#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/programs.hpp"
#include "tools/fuzz/generate/twins.hpp"
#include "tools/fuzz/oracle/runs.hpp"

namespace weir::fuzz {
namespace {

constexpr size_t frames_per_trial = 12;

Judgement verify_briefly(Program program, Constraints constraints) {
    constraints.analysis_budget = 30'000;
    return verify(std::move(program), constraints);
}

std::optional<Admission> admitted_under(const Program& program, const Policy& policy) {
    if (program.hook == &memory_hook) return std::nullopt;
    auto outcome = admit({&program, 1}, policy, {.prover = verify_briefly});
    auto* admission = std::get_if<Admission>(&outcome);
    return admission ? std::optional(std::move(*admission)) : std::nullopt;
}

bool may_move_bytes(const Verified& program) {
    return std::ranges::any_of(program.code(), [](const Instruction& instruction) {
        const Helper* helper = helper_called(instruction);
        return helper && helper->traits & Helper::mixes_packet;
    });
}

struct Twin {
    std::vector<Octets> arrived;
    Observation seen;
};

/// Secrets stay in a packet, so a byte may differ where both runs left it alone. If bytes moved, only lengths are
/// known.
bool frames_agree(const Twin& one, const Twin& other, bool bytes_moved) {
    for (size_t i = 0; i < one.arrived.size(); ++i) {
        const Octets &a = one.seen.frames[i], &b = other.seen.frames[i];
        if (a.size() != b.size()) return false;
        for (size_t at = 0; at < a.size() && !bytes_moved; ++at)
            if (a[at] != b[at] &&
                (at >= one.arrived[i].size() || a[at] != one.arrived[i][at] || b[at] != other.arrived[i][at]))
                return false;
    }
    return true;
}

void fill_secret_maps(MapStore& maps, const Policy& policy, Random random) {
    for (const std::string& name : policy.secret.maps) {
        Map* map = maps.named(name);
        if (!map) continue;
        Octets key(map->spec().key_size), value(map->spec().value_size);
        fill_awkwardly(value, random);
        map->set(key, value);
    }
}

/// Generated programs end by folding all that they hold into the verdict, and never ask for a secret.
Program made_furtive(Program program, Random& random) {
    auto decoded = decode(program.slots);
    Code* code = std::get_if<Code>(&decoded);
    if (!code) return program;
    const bool hides_verdict = random.percent(70);
    for (Pc pc = code->size(); pc-- > 0;) {
        if (is_packet_read((*code)[pc]) && random.percent(70))
            *code = with_inserted(*code, pc, Alu{AluOp::mov, Width::w64, r5, secret_read_mark});
        else if (hides_verdict && std::holds_alternative<Exit>((*code)[pc]))
            *code = with_inserted(*code, pc, Alu{AluOp::mov, Width::w64, r0, 1});
    }
    program.slots = encode(*code);
    return program;
}

}  // namespace

Policy generous_policy() {
    Policy policy{.hooks = at_socket | at_xdp | at_tc | at_cgroup,
                  .actions = any_action,
                  .helpers = Policy::Names(),
                  .map_kinds = Policy::Names(),
                  .secret = {},
                  .max_instructions = max_fuzzed_steps,
                  .hardened = false};
    for (const Helper& helper : all_helpers()) policy.helpers->emplace(helper.name);
    for (uint32_t type = 0; type <= BPF_MAP_TYPE_RINGBUF; ++type)
        if (const MapKind* kind = map_kind(type)) policy.map_kinds->emplace(kind->name);
    return policy;
}

std::set<std::string> leaks_of(const std::vector<Verified>& programs, const Policy& policy, size_t frames,
                               uint64_t seed) {
    const auto twin = [&](uint64_t secret_seed) {
        Twin made{frames_with_secrets(frames, policy.secret.parts, seed, secret_seed)};
        const auto prepare = [&](MapStore& maps) { fill_secret_maps(maps, policy, Random(secret_seed)); };
        made.seen = observe(programs, made.arrived, {.seed = seed, .prepare = prepare});
        return made;
    };
    const Twin one = twin(~seed), other = twin(seed + 1);
    const Observation &a = one.seen, &b = other.seen;

    std::set<std::string> leaks;
    if (a.verdicts != b.verdicts) leaks.emplace("verdicts");
    if (!frames_agree(one, other, std::ranges::any_of(programs, may_move_bytes))) leaks.emplace("frames");
    if (a.log != b.log) leaks.emplace("log");
    if (a.account.spent == 0 && a.cost != b.cost) leaks.emplace("cost");
    if (a.account.spent != b.account.spent || a.stops != b.stops) leaks.emplace("ledger");
    for (const auto& [name, contents] : a.maps) {
        const bool may_differ =
            policy.secret.maps.contains(name) || policy.held.contains(name) || policy.released.contains(name);
        if (!may_differ && contents != b.maps.at(name)) leaks.insert(name);
    }
    return leaks;
}

void require_same_results(const Observation& admitted, const Observation& original, const Hook& hook) {
    for (size_t i = 0; i < original.verdicts.size(); ++i) {
        const auto named = std::ranges::find(hook.verdicts, original.verdicts[i], &Hook::Verdict::value);
        const bool is_synonym = &hook == &tc_hook && (named == hook.verdicts.end() || named->action == observes);
        if (admitted.verdicts[i] != (is_synonym ? hook.neutral_verdict : original.verdicts[i]))
            throw Finding(fmt::format("frame {} gets the verdict {:#x}, and got {:#x}", i, admitted.verdicts[i],
                                      original.verdicts[i]));
    }
    require(admitted.frames == original.frames, "the frames come out otherwise");
    require(admitted.log == original.log, "the log differs");
    require(admitted.maps == original.maps, "the maps or events differ");
}

bool check_preservation(const Program& program, uint32_t seed) {
    Random random(seed);
    Policy policy = generous_policy();
    policy.secret.parts = one_of<PacketParts>(random, {0, 0, payload_part, port_part});
    policy.hardened = random.percent(50);
    const std::optional<Admission> admission = admitted_under(program, policy);
    if (!admission) return false;

    const Verified original = std::get<Verified>(verify(program));
    const std::vector<Octets> frames = frames_with_secrets(frames_per_trial, 0, seed, 0);
    const Observation after = observe(admission->programs, frames, {.seed = seed, .counts_cost = random.percent(50)});
    if (after.stop_count() != 0) return policy.secret.parts == 0 ? throw Finding("it is stopped for no secret") : false;
    const Observation before = observe({original}, frames, {.seed = seed});
    require_same_results(after, before, *program.hook);
    if (policy.secret.parts == 0 ? after.account.spent != before.cost : after.account.spent < before.cost)
        throw Finding(fmt::format("it is charged {} for runs that cost {}", after.account.spent, before.cost));
    return true;
}

bool check_non_interference(const Program& program, uint32_t seed) {
    Random random(seed);
    const Program furtive = made_furtive(program, random);
    Policy policy = generous_policy();
    policy.secret.parts = random.next() & all_parts;
    for (const MapSpec& map : *program.maps) {
        const MapKind* kind = map_kind(map.type);
        if (kind && kind->uses & updates && !map.frozen && random.percent(30)) policy.secret.maps.insert(map.name);
        if (random.percent(40)) policy.held.insert(map.name);
    }
    const std::optional<Admission> admission = admitted_under(furtive, policy);
    if (!admission) return false;
    if (const auto leaks = leaks_of(admission->programs, policy, frames_per_trial, seed); !leaks.empty())
        throw Finding(fmt::format("the parts {} and the maps {} leak through {}", policy.secret.parts,
                                  policy.secret.maps, leaks));
    return true;
}

}  // namespace weir::fuzz
