// A host's domains, by name. The store has what they have spent, so these are made afresh whenever they are wanted.
#pragma once

#include "user/domain/bill.hpp"
#include "user/host/custody/database.hpp"

namespace weir::agent {
template <>
struct Foreign<Donation> {
    static auto fields(auto& donation) { return std::tie(donation.instructions, donation.memory); }
};
}  // namespace weir::agent

namespace weir::host {

/// "teams" for "teams/web", and "/" for "teams".
std::string parent_domain(const std::string& name);

class Budgets {
public:
    using Domains = std::map<std::string, Donation>;

    /// Throws an `Error` if children are given more than their parent has.
    explicit Budgets(const Domains& domains);

    /// What a domain that is no longer there has spent stays on the one above it.
    void add_bills(Database& records);
    void add_held_memory(Database& records);
    /// Sets aside all that running visits may still spend.
    void add_reservations(Database& records);

    uint64_t left(const std::string& domain, Resource resource) const { return tree_.left(id_of(domain), resource); }
    Bill bill() const { return bill_of(tree_); }

private:
    DomainTree::Id id_of(std::string domain) const;

    DomainTree tree_;
    std::map<std::string, DomainTree::Id> ids_{{"/", DomainTree::root}};
};

void charge(Database& records, const std::string& domain, uint64_t instructions);

}  // namespace weir::host
