#include "user/agent/harden/source_proposals.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include "user/run/source_place.hpp"
#include "vm/verify/survey.hpp"

namespace weir::agent::harden {
namespace {

/// Empty unless the line is `... NAME = bpf_map_lookup_elem(...);`.
std::string_view variable_assigned(std::string_view code) {
    const size_t end = code.find(" = bpf_map_lookup_elem(");
    if (end == code.npos || !code.ends_with(");") || code.find('(') < end) return {};
    const size_t start = code.find_last_of(" *", end - 1) + 1;
    return code.substr(start, end - start);
}

}  // namespace

std::map<Site, SourceProposal> array_lookups(const Subject& subject) {
    std::map<Site, SourceProposal> lookups;
    for (size_t index = 0; index < subject.programs.size(); ++index) {
        const Program& program = subject.programs[index].program();
        const Surveyed proof = surveyed(program);
        for (Pc pc = 0; pc < program.slots.size(); ++pc) {
            const Helper* helper = helper_called(proof.verified.code()[pc]);
            if (!helper || helper->number != BPF_FUNC_map_lookup_elem || !proof.survey.is_reached(pc)) continue;
            const Value* map = proof.survey.value(pc, r1);
            if (!map || !is_array(subject.maps()[map->subject]) || has_members(subject.maps()[map->subject])) continue;
            const SourcePlace place = source_place(subject.cargo.file, program, pc);
            const std::string code = place.code();
            if (const std::string_view name = variable_assigned(code); !name.empty())
                lookups[{index, pc}] = {place.label(), code, fmt::format("weir_assert({});", name)};
        }
    }
    return lookups;
}

}  // namespace weir::agent::harden
