#include "user/agent/harden/subject.hpp"

#include "user/agent/lading.hpp"
#include "user/agent/map_terms.hpp"
#include "user/agent/pack.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::harden {
namespace {

Verified proven(const Cargo& cargo, size_t index) {
    Judgement judgement = judge(cargo.file.object.programs[index]);
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Denial{index, *refusal};
    return std::get<Verified>(std::move(judgement));
}

}  // namespace

Subject::Subject(const Manifest& manifest, const std::vector<AssertionText>& more, const Witnesses& extra)
    : cargo(load_cargo(manifest)) {
    try {
        habits = habits_of(proven(cargo, 0).program());
        charter.cargo = digest_of_cargo({});
        charter.maps = read_map_terms(manifest.settings.find("maps"), cargo);
        std::vector<AssertionText> texts = assertions_in(manifest.settings);
        texts.insert(texts.end(), more.begin(), more.end());
        add_assertions(texts, cargo, charter, extra);

        auto admitted =
            admit_cargo(cargo, charter.maps, permits_for(cargo, charter, manifest.settings.find("permits")));
        if (const auto* denial = std::get_if<Denial>(&admitted)) throw Denial(*denial);
        aides = std::move(std::get<Admitted>(admitted).aides);
        for (size_t index = 0; index < cargo.duties.size(); ++index)
            if (cargo.duties[index].kind <= Duty::Kind::tail_call) programs.push_back(proven(cargo, index));
    } catch (const Denial& denial) {
        throw Error(cargo.file.object.programs[denial.program].program.name, denial.refusal.cause,
                    denial.refusal.remedy);
    }
}

bool Subject::is_in_answer(MapIndex map) const {
    return charter.maps[map].role != MapTerms::Role::local && !is_for_assertions(charter.maps[map]);
}

}  // namespace weir::agent::harden
