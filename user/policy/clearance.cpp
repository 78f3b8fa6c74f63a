#include "user/policy/clearance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/policy/least_policy.hpp"
#include "user/policy/setting.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/rewrite/sandbox.hpp"

namespace weir {
namespace {

/// These throw a `Denial`.
std::vector<Program> programs_in(const ChosenPrograms& entries) {
    std::vector<Program> programs;
    for (const Object::Entry* entry : entries) {
        if (entry->refusal) throw Denial{programs.size(), *entry->refusal};
        programs.push_back(entry->program);
    }
    return programs;
}

std::vector<Verified> all_proven(std::vector<Program> programs, const Prover& prover) {
    std::vector<Verified> proven;
    for (Program& program : programs) {
        Judgement judgement = prover(std::move(program), {});
        if (auto* refusal = std::get_if<Refusal>(&judgement)) throw Denial{proven.size(), std::move(*refusal)};
        proven.push_back(std::get<Verified>(std::move(judgement)));
    }
    return proven;
}

Ledger sandbox_all(std::vector<Program>& programs) {
    Ledger ledger(programs.front().maps);
    for (size_t index = 0; index < programs.size(); ++index) {
        try {
            programs[index] = sandbox(programs[index], ledger);
        } catch (const Refusal& refusal) {
            throw Denial{index, refusal};
        }
    }
    const auto maps = ledger.maps();
    for (Program& program : programs) program.maps = maps;
    return ledger;
}

AdmissionOptions admission_options(const Conditions& conditions) {
    AdmissionOptions options = conditions.options;
    if (conditions.sandbox)
        options.first_rewrite = [](const Program& program, Ledger& ledger) { return sandbox(program, ledger); };
    return options;
}

void keep_ledger(const Ledger& ledger, const ProgramFile& file, Oversight& oversight) {
    oversight.ledger = ledger.index();
    std::vector<std::string_view> lines(1);  // They are counted from 1, and 0 is none.
    for (std::string_view text = file.text; !text.empty();) lines.push_back(line_of(take_line(text), 1));
    for (const auto& [program, origin] : ledger.stops()) {
        const SourceLine source =
            origin.source ? (*file.program_named(program).program.sources)[*origin.source]
                          : SourceLine{file.name, std::string(lines[origin.line < lines.size() ? origin.line : 0])};
        oversight.guarded_lines.push_back({program, origin.instruction, source.file, origin.line, source.text});
    }
}

Clearance without_policy(const ProgramFile& file, std::vector<Program> programs, const Conditions& conditions) {
    Clearance clearance{programs.front().name};
    if (conditions.sandbox) keep_ledger(sandbox_all(programs), file, clearance.oversight);
    clearance.programs = all_proven(std::move(programs), conditions.options.prover);
    std::vector<const Facts*> facts;
    for (const Verified& program : clearance.programs) facts.push_back(&program.facts());
    clearance.max_instructions = cost_with_tail_calls(*facts.front(), facts);
    return clearance;
}

Clearance under_policy(const ProgramFile& file, std::span<const Program> programs, const Conditions& conditions) {
    auto outcome = admit(programs, *conditions.policy, admission_options(conditions));
    if (const auto* denial = std::get_if<Denial>(&outcome)) throw Denial(*denial);
    auto& admission = std::get<Admission>(outcome);
    Oversight oversight{conditions.policy, admission.map_labels,
                        secrecy_of(*conditions.policy, *programs.front().maps, admission.map_labels),
                        admission.handles_secrets};
    keep_ledger(admission.ledger, file, oversight);
    return {programs.front().name, std::move(admission.programs), std::move(oversight), admission.max_instructions};
}

}  // namespace

std::variant<Clearance, Denial> clear(const ProgramFile& file, const ChosenPrograms& entries,
                                      const Conditions& conditions) try {
    std::vector<Program> programs = programs_in(entries);
    return conditions.policy ? under_policy(file, programs, conditions)
                             : without_policy(file, std::move(programs), conditions);
} catch (const Denial& denial) {
    return denial;
}

std::variant<Policy, Denial> least_policy(const ChosenPrograms& entries, const Conditions& conditions) try {
    return least_policy(programs_in(entries), admission_options(conditions));
} catch (const Denial& denial) {
    return denial;
}

void check_map_names(const Policy& policy, const ProgramFile& file) {
    Setting::Words names;
    for (const MapSpec& map : *file.object.maps) names.push_back(map.name);
    for (const auto& [rule, data] : {std::pair("secret", &policy.secret), std::pair("untrusted", &policy.untrusted)})
        for (const std::string& map : data->maps)
            if (std::ranges::count(names, map) == 0)
                throw Error(file.name, fmt::format("has no map {}, which the policy calls {}", map, rule),
                            suggestion(map, names));
}

}  // namespace weir
