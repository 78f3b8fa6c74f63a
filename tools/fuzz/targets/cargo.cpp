// An agent's programs, as any owner could sign them: read, explained, admitted, and given their maps.
#include <algorithm>

#include "tools/fuzz/targets/specimen.hpp"
#include "user/agent/admit.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/runtime/map.hpp"

namespace weir::fuzz {
namespace {

constexpr std::string_view cargo_magic = "WEIRCODE";

Judgement verify_briefly(Program program, Constraints constraints) {
    constraints.analysis_budget = fuzzed_analysis_budget;
    return verify(std::move(program), constraints);
}

void explain_cargo(Bytes bytes, const agent::Charter& charter) {
    agent::Cargo cargo;
    if (!accepts([&] { cargo = agent::read_cargo(bytes, charter); })) return;
    for (const Object::Entry& entry : cargo.file.object.programs)
        require_printable(
            cargo.file.explain(entry.program, {entry.program.origin(entry.program.slots.size() / 2), "why"}));
}

/// An input is the terms of the maps, and then the cargo.
bool run_cargo(Bytes input) {
    const size_t start = std::min(text_of(input).find(cargo_magic), input.size());
    agent::Charter charter{.name = "fuzzed"};
    agent::Cargo cargo;
    if (!accepts([&] {
            charter.maps = agent::decode<std::vector<agent::MapTerms>>(input.first(start), "terms");
            cargo = agent::read_code(input.subspan(start), charter);
        }))
        return false;
    explain_cargo(input.subspan(start), charter);
    accepts([&] { ProofBook::read(cargo.proofs, "proofs"); });

    const Policy policy{.hooks = at_socket | at_xdp | at_tc | at_cgroup, .actions = any_action};
    const auto outcome = agent::admit_cargo(cargo, charter.maps, policy, {.prover = verify_briefly});
    const auto* admitted = std::get_if<agent::Admitted>(&outcome);
    if (!admitted) {
        agent::objection_to(cargo, std::get<Denial>(outcome));
        return false;
    }
    for (MapIndex index = 0; const agent::MapTerms& map : charter.maps)
        require(!admitted->is_secret(index++), "the policy releases nothing, and a secret can shape " + map.name);
    return accepts([&] { MapStore(admitted->clearance.maps(), 2 * policy.max_memory); });
}

Object random_object(Random& random) {
    if (random.percent(10)) {
        Object object = read_object(random.pick(sample_objects()), "sample");
        object.programs.resize(1);
        return object;
    }
    Program program = random_program(random, *random.pick(packet_hooks));
    program.name = "first";
    Object object{.programs = {{"packets", program}}, .maps = program.maps};
    for (const MapSpec& map : *program.maps)
        for (const MapSpec::Member& member : map.members)
            if (!map.inner) object.programs[0].program.name = member.name;
    return object;
}

void warp_map(MapSpec& map, Random& random) {
    const auto number = static_cast<uint32_t>(random.percent(50) ? random.below(30) : awkward_number(random));
    switch (random.below(6)) {
    case 0: map.inner = number; break;
    case 1: map.lock_offset = number; break;
    case 2: map.members.push_back({number, one_of<std::string>(random, {"first", map.name})}); break;
    case 3: map.*one_of(random, {&MapSpec::is_template, &MapSpec::is_global_data, &MapSpec::frozen}) ^= true; break;
    default:
        map.*one_of(random, {&MapSpec::type, &MapSpec::key_size, &MapSpec::value_size, &MapSpec::max_entries,
                             &MapSpec::flags}) = number;
    }
}

Octets generate_cargo(Random& random) {
    agent::Cargo cargo{.file = {.object = random_object(random)}, .duties = {{}}};
    Object& object = cargo.file.object;
    std::vector<agent::MapTerms> terms = agent::read_map_terms(std::nullopt, cargo);
    Maps maps = *object.maps;
    for (size_t index = 0; MapSpec & map : maps) {
        agent::MapTerms& one = terms[index++];
        map.pinned = false;
        if (random.percent(4)) warp_map(map, random);
        std::tie(one.key_size, one.value_size) = std::tie(map.key_size, map.value_size);
        if (random.percent(4)) one.role = static_cast<agent::MapTerms::Role>(random.below(7)), one.place = "place";
    }
    object.maps = std::make_shared<const Maps>(std::move(maps));
    if (random.percent(30)) {
        const auto kind = static_cast<agent::Duty::Kind>(random.between(1, 4));
        object.programs.push_back({"aide", random_program(random, xdp_hook)});
        object.programs.back().program.name = "second";
        cargo.duties.push_back({kind, kind == agent::Duty::Kind::sifting ? random.below(terms.size() + 1) : 0});
    }
    Octets input = agent::encode(terms);
    std::ranges::copy(agent::encode_cargo(cargo), std::back_inserter(input));
    return input;
}

const Target cargo_target("cargo", run_cargo, {generate_cargo, 64 << 10});

}  // namespace
}  // namespace weir::fuzz
