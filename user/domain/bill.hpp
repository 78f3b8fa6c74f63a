// What each domain has used.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "user/domain/tree.hpp"

namespace weir {

struct BillLine {
    struct Usage {
        uint64_t used;                  ///< With the domains beneath it.
        std::optional<uint64_t> limit;  ///< None if it shares.
        uint64_t left;
    };

    DomainTree::Id id;
    std::string domain;
    bool has_ended;
    Usage instructions;
    Usage memory;
    uint64_t skipped = 0;  ///< Packets that its own program was not run on, for want of instructions.
};

using Bill = std::vector<BillLine>;

/// For that domain and those beneath it.
Bill bill_of(const DomainTree& tree, DomainTree::Id id = DomainTree::root);

std::string as_text(const Bill& bill);
/// A list, with an object for each line.
nlohmann::ordered_json to_json(const Bill& bill);

}  // namespace weir
