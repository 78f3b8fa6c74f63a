// Protective assertions: compiled by the owner, checked by each host, and reviewed by the owner. See
// docs/assertions.md.
#pragma once

#include <functional>

#include "user/agent/cargo.hpp"
#include "user/agent/findings.hpp"

namespace weir {
class Setting;
}

namespace weir::agent {

// Packing.

struct AssertionText {
    Assertion::Kind kind;
    std::string text;
    std::string place;  ///< Starts each error about it.
    uint32_t line = 0;
};

/// Those under a manifest's `assertions`, which is a table or a list of them.
std::vector<AssertionText> assertions_in(const Setting& manifest);

/// `maps` are the terms of the object's maps. These throw an `Error` that starts with the place.
Formula compile_formula(std::string_view text, std::string_view place, const Object& object,
                        const std::vector<MapTerms>& maps);
std::vector<Assertion> compile_assertions(const std::vector<AssertionText>& texts, const Object& object,
                                          const std::vector<MapTerms>& maps);

// Evaluating.

/// A map that a state does not have is unknown, which an empty one is not.
struct Scene {
    const std::vector<MapTerms>& terms;
    const State& maps;
    const State& on_arrival;
    Circumstances circumstances;
};

struct Evaluation {
    Field::Number value = 0;  ///< It holds unless this is 0.
    std::vector<Field::Number> measures;
    Blob culprit;  ///< As in a `Snapshot`.
};

/// Nothing, if it reads what is unknown. Throws an `Error` if an image is malformed.
std::optional<Evaluation> evaluate(const Formula& formula, const Scene& scene);
/// Such as "sum(flows.packets) = 3, packets = 4".
std::string readings_text(const Formula& formula, const Evaluation& evaluation, const Circumstances& circumstances);

// At a host.

/// The assertions of one visit. A checkpoint stores it whole, and the findings take its `testimony`.
struct Watch {
    /// A map's contents now. It must give nothing for a map that the policy withholds from the owner.
    using ReadMap = std::function<std::optional<MapImage>(uint32_t map)>;

    Testimony testimony;
    State on_arrival;  ///< Only those that an assertion looks back at.
    WEIR_FIELDS(testimony, on_arrival)

    /// Call it once the maps are filled and before the arrival program. If it is false a profile has failed, and the
    /// agent is to move on without a stay.
    bool arrive(const Charter& charter, Bytes cargo, const ReadMap& read, const Circumstances& circumstances);
    void checkpoint(const Charter& charter, const ReadMap& read, const Circumstances& circumstances);
    /// Call it once the last packet has run, and before sifting and the departure program. Not if the agent moved on.
    void depart(const Charter& charter, const ReadMap& read, const Circumstances& circumstances);
};

// At home.

struct Ruling {
    enum class Outcome : uint8_t {
        held,     ///< Or it is a probe, and has reported.
        unknown,  ///< It was not due, its maps are withheld, or its `unless` waived it.
        failed,   ///< For a profile, that means only that the host had too little to offer.
        omitted,  ///< The host did not check it, or says nothing of it.
        belied,   ///< What the host says of it is not what its own results give.
    };

    Assertion::Kind kind;
    Outcome outcome;
    std::string place;   ///< Such as "flows.c:31" or "manifest:12".
    std::string text;    ///< All three are safe to print.
    std::string detail;  ///< The values that it saw.

    bool shows_tampering() const { return outcome >= Outcome::failed && !is_want(); }
    bool is_want() const { return kind == Assertion::Kind::profile && outcome == Outcome::failed; }
};

std::string_view name_of(Assertion::Kind kind);
std::string_view name_of(Ruling::Outcome outcome);

/// One for each assertion, the manifest's and the programs', on the findings of a visit that was not refused. It
/// measures the results again, and does not take the host's word for anything that they show.
std::vector<Ruling> review_assertions(const Charter& charter, const Cargo& cargo, const Findings& findings);

/// Whether a result is only there for `review_assertions`, so that it is no part of the answer.
bool is_for_assertions(const MapTerms& map);

}  // namespace weir::agent
