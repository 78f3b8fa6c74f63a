// A tree of domains at work: it starts their programs, keeps their pools in step with the tree, and ends them.
#pragma once

#include "user/domain/bill.hpp"
#include "user/domain/venue.hpp"

namespace weir {

class Domains {
public:
    /// Hears of each program as it stops. The report lasts only for the call.
    using Listener = std::function<void(const std::string& domain, const Report& report)>;

    /// Makes the maps and starts every program, in their `running_order`. It borrows the venue.
    Domains(ClearedPlan cleared, Venue& venue, Listener listener);

    Bill bill();
    /// Stops the programs of its subtree, frees their maps, and lets its parent spend what they have not. Throws an
    /// `Error` if there is no such domain.
    void end(std::string_view name);
    /// Ends the domains whose programs have been stopped from outside, and returns their names.
    std::vector<std::string> end_deserted();
    bool has_programs() const { return !guests_.empty(); }
    /// Stops every program, and gives the last bill. It shows as ended only the domains that were before.
    Bill close();

private:
    using Id = DomainPlan::Id;

    struct Pool {
        SharedMap map;
        std::shared_ptr<Account> account;
        uint64_t settled = 0;  ///< The part of its `spent` that the tree knows of.
    };

    void make_shared_maps();
    Loans loans_for(Id id) const;
    std::shared_ptr<MapStore> make_maps(Id id) const;
    void settle(Id id);
    void stop(Id id);
    void publish_allowances();

    DomainPlan plan_;
    DomainTree tree_;
    Residents residents_;
    Listener listener_;
    std::map<size_t, SharedMap> granted_;  ///< By the grant's place in the plan.
    std::map<Id, Pool> pools_;             ///< By payer.
    std::map<Id, Account> accounts_;       ///< Each program's, as it was last read.
    std::map<Id, std::unique_ptr<Guest>> guests_;
};

}  // namespace weir
