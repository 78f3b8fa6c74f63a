#include "user/host/custody/budgets.hpp"

#include "user/agent/amounts.hpp"

namespace weir::host {
namespace {

using DomainAmount = std::tuple<std::string, uint64_t>;

}  // namespace

std::string parent_domain(const std::string& name) {
    const size_t slash = name.rfind('/');
    return slash == name.npos ? "/" : name.substr(0, slash);
}

Budgets::Budgets(const Domains& domains)
    : tree_("/", domains.at("/").instructions.value(), domains.at("/").memory.value()) {
    for (const auto& [name, donation] : domains)
        if (name != "/") ids_.emplace(name, tree_.add(id_of(parent_domain(name)), name, donation));
}

DomainTree::Id Budgets::id_of(std::string domain) const {
    while (!ids_.contains(domain)) domain = parent_domain(domain);
    return ids_.at(domain);
}

void Budgets::add_bills(Database& records) {
    for (const auto& [domain, spent] : records.rows<DomainAmount>("SELECT domain, spent FROM bills"))
        tree_.spend(id_of(domain), spent);
}

void Budgets::add_held_memory(Database& records) {
    for (const auto& [domain, memory] :
         records.rows<DomainAmount>("SELECT domain, memory FROM holdings WHERE state = 'running'"))
        tree_.hold(id_of(domain), memory);
}

void Budgets::add_reservations(Database& records) {
    for (const auto& [domain, allowance, spent] : records.rows<std::tuple<std::string, uint64_t, uint64_t>>(
             "SELECT domain, allowance, spent FROM holdings WHERE state = 'running'"))
        tree_.spend(id_of(domain), agent::left_of(allowance, spent));
}

void charge(Database& records, const std::string& domain, uint64_t instructions) {
    const uint64_t before = records.number("SELECT spent FROM bills WHERE domain = ?", domain);
    records.run("REPLACE INTO bills VALUES (?, ?)", domain, agent::saturated_sum(before, instructions));
}

}  // namespace weir::host
