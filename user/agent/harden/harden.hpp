// Finds which faults of a host could change an agent's answer unnoticed, and the assertions that would notice them.
#pragma once

#include "user/agent/harden/candidates.hpp"
#include "user/agent/harden/source_proposals.hpp"

namespace weir::agent::harden {

struct Options {
    uint64_t seed = 1;
    size_t faults = 1200;  ///< In each round, and as many of each kind.
    size_t honest_runs = 2000;
    Candidate::Cost most = Candidate::Cost::twin;
};

struct Score {
    uint64_t tried = 0;
    uint64_t changed = 0;  ///< The answer. The rest are of these.
    uint64_t caught = 0;
    uint64_t seamless = 0;  ///< Not caught, and beyond any assertion: see `Fault::is_seamless`.

    Score& operator+=(const Score& other);
};

/// Faults that changed the answer unnoticed.
struct Weakness {
    std::string place;  ///< Such as "flows.c:27", "map flows" or "any bpf_map_lookup_elem".
    std::string code;   ///< The source line, if it is one.
    Fault::Kind kind;
    uint64_t count = 0;
};

struct Round {
    std::array<Score, Fault::kind_names.size()> scores;
    std::vector<Weakness> weaknesses;  ///< The commonest first.
    uint64_t max_instructions = 0;     ///< For one packet.
    uint64_t memory = 0;

    Score total() const;
};

struct Hardening {
    size_t packets = 0;
    Round before;
    std::vector<Candidate> proposals;
    std::vector<SourceProposal> source_proposals;  ///< No round has had them, since that would take a compiler.
    std::vector<std::string> notes;                ///< Why something could not be proposed.
    Round after;                       ///< With the proposals, under faults that had no part in choosing them.
    size_t honest_runs = 0;            ///< With the proposals, over traffic that had none either.
    std::vector<Ruling> false_alarms;  ///< One for each assertion that failed there. It gets no credit for any fault.
};

/// It needs no roster, since the itinerary is not read.
Manifest read_without_hosts(const std::filesystem::path& path);

/// The same seed gives the same result. Throws an `Error` if the agent cannot be made, or cannot run over a capture.
Hardening harden(const Manifest& manifest, const Sample& sample, const Options& options = {});

/// The proposals, as lines for the end of the manifest.
std::string manifest_lines(const std::vector<Candidate>& proposals);

}  // namespace weir::agent::harden
