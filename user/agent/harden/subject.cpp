#include "user/agent/harden/subject.hpp"

#include "user/agent/packing/lading.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/packing/pack.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::harden {

Subject::Subject(const Manifest& manifest, const std::vector<AssertionText>& more, const Witnesses& extra)
    : cargo(load_cargo(manifest)) {
    try {
        habits = habits_of(packet_programs(cargo).front().program());
        charter.cargo = digest_of_cargo({});
        charter.maps = read_map_terms(manifest.settings.find("maps"), cargo);
        std::vector<AssertionText> texts = assertions_in(manifest.settings);
        texts.insert(texts.end(), more.begin(), more.end());
        add_assertions(texts, cargo, charter, extra);

        const Policy permits = permits_for(cargo, charter, manifest.settings.find("permits"));
        aides = unless_denied(admit_cargo(cargo, charter.maps, permits)).aides;
        programs = packet_programs(cargo);
    } catch (const Denial& denial) {
        throw Error(cargo.file.object.programs[denial.program].program.name, denial.refusal.cause,
                    denial.refusal.remedy);
    }
}

bool Subject::is_in_answer(MapIndex map) const {
    return charter.maps[map].role != MapTerms::Role::local && !is_for_assertions(charter.maps[map]);
}

}  // namespace weir::agent::harden
