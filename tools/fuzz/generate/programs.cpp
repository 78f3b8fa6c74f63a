#include "tools/fuzz/generate/programs.hpp"

#include <algorithm>

#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/writer.hpp"

namespace weir::fuzz {
namespace {

constexpr const Hook* specimen_hooks[] = {&xdp_hook, &tc_hook, &socket_hook, &cgroup_hook, &memory_hook};

/// The slots follow it, and index the catalogue of maps.
struct SpecimenHeader {
    uint32_t hook;
    uint32_t seed;
};

Program program_of(const Hook& hook, std::vector<Slot> slots) {
    Program program{.name = "generated", .hook = &hook, .slots = std::move(slots)};
    if (&hook == &memory_hook)
        program.memory_size = generated_memory_size;
    else
        take_maps_from_catalogue(program);
    return program;
}

}  // namespace

Program random_program(Random& random, const Hook& hook, Style style) {
    return program_of(hook, encode(Writer(random, hook, style).run()));
}

Program random_program(Random& random) {
    if (random.percent(25))
        return random_program(random, random.percent(80) ? socket_hook : memory_hook, Style::filter);
    return random_program(
        random, *one_of(random, {&xdp_hook, &xdp_hook, &xdp_hook, &tc_hook, &tc_hook, &socket_hook, &cgroup_hook}));
}

Specimen Specimen::from(Bytes input) {
    if (input.size() < sizeof(SpecimenHeader)) return {};
    const auto header = load<SpecimenHeader>(input.data());
    const Bytes code = input.subspan(sizeof header);
    return {program_of(*specimen_hooks[header.hook % std::size(specimen_hooks)],
                       slots_from(code.first(code.size() - code.size() % sizeof(Slot)), "input")),
            header.seed};
}

Octets Specimen::bytes() const {
    const std::vector<Slot> slots = slots_for_catalogue(program);
    const auto hook = static_cast<uint32_t>(std::ranges::find(specimen_hooks, program.hook) - specimen_hooks);
    Octets input(sizeof(SpecimenHeader) + slots.size() * sizeof(Slot));
    store(input.data(), SpecimenHeader{hook, seed});
    for (size_t i = 0; i < slots.size(); ++i) store(&input[sizeof(SpecimenHeader) + i * sizeof(Slot)], slots[i]);
    return input;
}

}  // namespace weir::fuzz
