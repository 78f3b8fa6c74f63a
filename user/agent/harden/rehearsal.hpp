// One stay at a simulated host, honest or not.
#pragma once

#include "user/agent/harden/fault.hpp"

namespace weir::agent::harden {

struct Rehearsed {
    State on_arrival;
    State maps;  ///< All that hold entries, as the stay ends.
    std::map<uint32_t, std::vector<Blob>> events;
    Circumstances circumstances;
    std::string altered_map;
    std::set<Site> misses;  ///< Look-ups that found nothing, in the packets that were interpreted.

    Scene scene(const Subject& subject) const { return {subject.charter.maps, maps, on_arrival, circumstances}; }
};

struct Staging {
    const Fault* fault = nullptr;
    const State* carried = nullptr;  ///< The maps at the end of an earlier stay, from which the carried ones come.
    Profile* profile = nullptr;      ///< It is filled in.
};

/// A run that a fault brings to grief ends there, and the host goes on to the next packet without a word.
Rehearsed rehearse(const Subject& subject, const Sample& sample, const Staging& staging = {});

/// All that leaves the host or stays for others, once the sifting and departure programs have run: an encoding that
/// is only good for comparing.
Blob answer_of(const Subject& subject, const Rehearsed& visit);

/// What the owner would make of it, through the code that real hosts and owners run.
std::vector<Ruling> rulings_on(const Subject& subject, const Rehearsed& visit);

}  // namespace weir::agent::harden
