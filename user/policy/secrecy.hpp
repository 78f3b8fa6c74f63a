// Who may see the maps that hold secrets.
#pragma once

#include "user/policy/policy.hpp"
#include "vm/verify/flows.hpp"

namespace weir {

/// Whoever an output is for.
struct Audience {
    std::optional<std::string> recipient;
    Policy::Names approved;  ///< The held maps that the operator lets out.
};

/// The maps, event streams included, that a secret can have shaped.
struct Secrecy {
    struct Terms {
        Policy::Names recipients;
        bool is_held = false;
    };
    std::map<std::string, Terms, std::less<>> maps;

    bool withholds(std::string_view map, const Audience& audience) const;
    /// The commands' flags with which one could see a map that is withheld.
    std::string remedy_for(std::string_view map) const;
    /// Throws an `Error` if it approves what is not held.
    void check(const Audience& audience) const;
};

/// `labels` are by `MapIndex`, as an `Admission` has them.
Secrecy secrecy_of(const Policy& policy, const Maps& maps, std::span<const Labels> labels);

}  // namespace weir
