// Programs charge the pool of the domain that pays for them, and do not start once it is spent. The tree learns from
// their own ledgers who spent what. Nothing is donated while they run, so it need not learn that promptly.

#include "user/domain/domains.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "user/policy/setting.hpp"
#include "user/run/saved_report.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

SharedMap shared_map(const MapSpec& spec, std::shared_ptr<const Types> types) {
    return {std::make_shared<MapStore>(std::make_shared<const Maps>(1, spec)), std::move(types)};
}

}  // namespace

Domains::Domains(ClearedPlan cleared, Venue& venue, Listener listener)
    : plan_(std::move(cleared.plan)),
      tree_(std::move(cleared.tree)),
      residents_(std::move(cleared.residents)),
      listener_(std::move(listener)) {
    make_shared_maps();
    std::map<Id, std::shared_ptr<MapStore>> contents;
    for (const auto& [id, resident] : residents_) contents[id] = make_maps(id);
    for (auto& [grant, map] : granted_) venue.install(map);
    for (auto& [payer, pool] : pools_) {
        venue.install(pool.map);
        pool.account = venue.account_in(pool.map);
    }
    publish_allowances();
    for (const Id id : running_order(residents_))
        guests_[id] = venue.start(tree_.name(id), residents_.at(id), std::move(contents[id]), loans_for(id));
}

void Domains::make_shared_maps() {
    for (size_t index = 0; const DomainPlan::Grant& grant : plan_.grants) {
        // Writers are listed first, so this is read-only just if nobody may write it.
        const Resident& holder = residents_.at(grant.holders.front().domain);
        const Object& object = holder.file.object;
        granted_[index++] = shared_map((*object.maps)[holder.index_of(grant.map)], object.types);
    }
    for (const auto& [id, resident] : residents_) {
        const MapSpec& spec = *std::ranges::find(*resident.clearance.maps(), Ledger::pool_name, &MapSpec::name);
        if (Pool& pool = pools_[tree_.payer(id, Resource::instructions)]; !pool.map.contents)
            pool.map = shared_map(spec, nullptr);
    }
}

Loans Domains::loans_for(Id id) const {
    Loans loans{{std::string(Ledger::pool_name), &pools_.at(tree_.payer(id, Resource::instructions)).map}};
    for (const auto& [index, map] : granted_)
        if (const DomainPlan::Grant& grant = plan_.grants[index]; grant.holder(id)) loans[grant.map] = &map;
    return loans;
}

std::shared_ptr<MapStore> Domains::make_maps(Id id) const {
    const Loans loans = loans_for(id);
    const auto lender = [&](const MapSpec& spec) {
        const auto loan = loans.find(spec.name);
        return loan == loans.end() ? nullptr : lend(loan->second->contents, spec.name);
    };
    const Resident& resident = residents_.at(id);
    auto maps = std::make_shared<MapStore>(resident.clearance.maps(), MapStore::default_memory_limit, lender);
    for (const std::string& path : plan_.domains[id].map_files) SavedReport(path, resident.file.object).preload(*maps);
    return maps;
}

/// What programs have spent since they were settled is in the pool's `spent`, so they cannot spend it again.
void Domains::publish_allowances() {
    for (auto& [payer, pool] : pools_) {
        const uint64_t left = tree_.left(payer, Resource::instructions);
        std::atomic_ref(pool.account->allowance) = left + std::min(pool.settled, UINT64_MAX - left);
    }
}

void Domains::settle(Id id) {
    const Account now = guests_.at(id)->account();
    const uint64_t spent = now.spent - std::exchange(accounts_[id], now).spent;
    tree_.spend(id, spent);
    pools_.at(tree_.payer(id, Resource::instructions)).settled += spent;
}

void Domains::stop(Id id) {
    if (!guests_.contains(id)) return;
    const Report report = guests_.at(id)->finish();
    settle(id);
    listener_(tree_.name(id), report);
    guests_.erase(id);
}

Bill Domains::bill() {
    for (const auto& [id, guest] : guests_) settle(id);
    Bill bill = bill_of(tree_);
    for (BillLine& line : bill) line.skipped = accounts_[line.id].skipped;
    return bill;
}

void Domains::end(std::string_view name) {
    Setting::Words names;
    for (const DomainPlan::Domain& domain : plan_.domains) names.push_back(domain.name);
    const Id ended = std::ranges::find(names, name) - names.begin();
    if (ended == names.size()) throw Error(name, "there is no such domain", suggestion(name, names));

    for (const Id id : tree_.subtree(ended)) stop(id);
    tree_.end(ended);
    std::erase_if(pools_, [&](const auto& pool) { return tree_.has_ended(pool.first); });
    std::erase_if(granted_, [&](const auto& map) { return tree_.has_ended(plan_.grants[map.first].granter); });
    publish_allowances();
}

std::vector<std::string> Domains::end_deserted() {
    std::vector<std::string> names;
    for (const auto& [id, guest] : guests_)
        if (guest->has_left()) names.push_back(tree_.name(id));
    for (const std::string& name : names) end(name);
    return names;
}

Bill Domains::close() {
    while (!guests_.empty()) stop(guests_.begin()->first);
    return bill();
}

}  // namespace weir
