#include "tests/user/policy/admission_rig.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <ranges>

#include "tests/support/process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "user/object/object.hpp"

namespace weir::test::admitting {
namespace {

MapSpec global_word(std::string name) {
    MapSpec spec{std::move(name), BPF_MAP_TYPE_ARRAY, 4, 8, 1};
    spec.is_global_data = true;
    return spec;
}

Maps rig_maps(size_t first_target, size_t program_count) {
    Maps maps{global_word("told"),
              global_word("vault"),
              {"table", BPF_MAP_TYPE_HASH, 4, 8, 256},
              {"recent", BPF_MAP_TYPE_LRU_HASH, 4, 8, 4},
              {"queue", BPF_MAP_TYPE_QUEUE, 0, 8, 512},
              {"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096},
              {"events", BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 1},
              {"programs", BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 4},
              global_word("host"),
              {"locked", BPF_MAP_TYPE_ARRAY, 4, 16, 1},
              {"held_ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096},
              {"held_recent", BPF_MAP_TYPE_LRU_HASH, 4, 8, 4},
              {"tables", BPF_MAP_TYPE_ARRAY_OF_MAPS, 4, 4, 1, 0, 2, false, {{0, "table"}}}};
    for (uint32_t index = first_target; index < program_count; ++index)
        maps[7].members.push_back({index, std::to_string(index)});
    maps[9].lock_offset = 0;
    return maps;
}

void name_callbacks(Program& program) {
    Code code = well_formed(program, decode(program.slots));
    for (Pc pc = 0; pc < code.size(); ++pc) {
        const auto* jump = std::get_if<Jump>(&code[pc]);
        if (!jump || !jump->far) continue;
        code[pc] = LoadImmediate{r2, jump->target - pc - 1, LoadImmediate::Source::code};
        code[pc + 1] = Filler{};
    }
    program.slots = encode(code);
}

}  // namespace

std::vector<Program> programs_of(std::string_view sources, const Hook& hook, bool first_is_target) {
    const auto maps =
        std::make_shared<const Maps>(rig_maps(first_is_target ? 0 : 1, std::ranges::count(sources, '|') + 1));
    std::vector<Program> programs;
    for (const auto source : std::views::split(sources, '|')) {
        programs.push_back(rig_program({source.begin(), source.end()}, hook, maps));
        name_callbacks(programs.back());
        programs.back().name = std::to_string(programs.size() - 1);
    }
    return programs;
}

Policy secretive_policy(PacketParts secret) {
    Policy policy = fuzz::generous_policy();
    policy.secret = {secret, {"host"}};
    policy.held = {"vault", "held_ring", "held_recent"};
    return policy;
}

std::vector<Verified> all_accepted(const std::vector<Program>& programs) {
    std::vector<Verified> verified;
    std::ranges::transform(programs, std::back_inserter(verified), accepted);
    return verified;
}

Admission admitted(const std::vector<Program>& programs, const Policy& policy, const AdmissionOptions& options) {
    auto outcome = admit(programs, policy, options);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        fail_test(fmt::format("{} is denied at instruction {}, line {}: {}", programs[denial->program].name,
                              denial->refusal.origin.instruction, denial->refusal.origin.line, denial->refusal.cause));
    return std::get<Admission>(std::move(outcome));
}

Refusal denied(const std::vector<Program>& programs, const Policy& policy) {
    const auto outcome = admit(programs, policy);
    expect(std::holds_alternative<Denial>(outcome), "a denial");
    return std::get<Denial>(outcome).refusal;
}

std::vector<Program> shipped(const std::string& name, std::vector<std::string> settings) {
    const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "filters" / (name + ".o");
    return {read_object(bytes_of(read_file(path)), name, {.settings = std::move(settings)}).programs.at(0).program};
}

}  // namespace weir::test::admitting
