#include "user/host/visit/rewritten.hpp"

#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

constexpr std::string_view rewritten_place = "the rewritten programs";

struct Rewritten {
    std::vector<std::pair<std::string, agent::Blob>> programs;
    std::vector<std::pair<std::string, uint32_t>> guarded_lines;
    WEIR_FIELDS(programs, guarded_lines)
};

}  // namespace

agent::Blob save_rewritten(const Clearance& clearance) {
    Rewritten rewritten;
    for (const Verified& verified : clearance.programs) {
        const std::vector<Slot>& slots = verified.program().slots;
        const auto* const code = reinterpret_cast<const uint8_t*>(slots.data());
        rewritten.programs.emplace_back(verified.program().name, agent::Blob(code, code + slots.size() * sizeof(Slot)));
    }
    for (const GuardedLine& line : clearance.oversight.guarded_lines)
        rewritten.guarded_lines.emplace_back(line.program, line.instruction);
    return agent::encode(rewritten);
}

Clearance restore_rewritten(Bytes saved, const agent::Cargo& cargo, const Policy& granted, const Prover& prover) {
    const auto rewritten = agent::decode<Rewritten>(saved, rewritten_place);
    const Ledger ledger(cargo.file.object.maps);
    Clearance clearance{.oversight = {.policy = granted, .ledger = ledger.index()}};
    for (const auto& [program, instruction] : rewritten.guarded_lines)
        clearance.oversight.guarded_lines.push_back({program, instruction});
    const auto maps = std::make_shared<Maps>(*ledger.maps());
    maps->back().value_size = Ledger::offset_of_stop(rewritten.guarded_lines.size());

    const Hook* const hook = cargo.file.object.programs.front().program.hook;
    for (const auto& [name, code] : rewritten.programs) {
        Judgement judgement =
            prover({.name = name, .hook = hook, .slots = slots_from(code, rewritten_place), .maps = maps},
                   {.verdicts = static_cast<Actions>(granted.actions | observes)});
        if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Error(rewritten_place, refusal->cause);
        clearance.programs.push_back(std::get<Verified>(std::move(judgement)));
    }
    return clearance;
}

}  // namespace weir::host::visiting
