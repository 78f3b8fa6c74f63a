// The file in which an operator lays out domains. docs/domains.md describes each key.
#pragma once

#include "user/attach/hook_place.hpp"
#include "user/domain/tree.hpp"
#include "user/object/object.hpp"
#include "user/policy/policy.hpp"

namespace weir {

class Input;

struct DomainPlan {
    static constexpr size_t max_domains = 256;
    static constexpr uint64_t usual_memory = 256 << 20;

    /// Indexes `domains`. A `DomainTree` to which they are added in order gives them the same.
    using Id = DomainTree::Id;

    struct Domain {
        std::string name;  ///< Such as "teams/web". The root is "/".
        Id parent = DomainTree::root;
        Donation donation;
        std::optional<Policy> policy;  ///< Its own, or else its parent's.

        std::optional<std::string> program;  ///< FILE[:PROGRAM]
        ObjectOptions options;
        HookPlace place;  ///< As far as the file says.
        std::vector<std::string> map_files;
    };

    struct Grant {
        struct Holder {
            Id domain;
            bool writes;
        };

        std::string map;
        Id granter;                   ///< The nearest domain that is, or is above, every holder. It pays for the map.
        std::vector<Holder> holders;  ///< Those that write come first.

        /// Null if that domain is not one.
        const Holder* holder(Id domain) const;
    };

    std::vector<Domain> domains;  ///< The root is first, and a parent comes before its children.
    std::vector<Grant> grants;
};

/// Throws an `Error` that names the line. Paths in the file count from its folder.
DomainPlan read_domain_plan(Input& input);

}  // namespace weir
