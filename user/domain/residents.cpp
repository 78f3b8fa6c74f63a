#include "user/domain/residents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "user/attach/program_sets.hpp"
#include "user/domain/grants.hpp"
#include "user/object/pipeline.hpp"
#include "user/policy/permissions.hpp"
#include "user/run/choose.hpp"
#include "user/run/prepare.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

std::optional<std::string_view> harm_done(const Resident& earlier, const Resident& later) {
    const auto reach = attach::reach_of(earlier.clearance.programs);
    const bool shares_hook = earlier.place.hook == later.place.hook && earlier.place.hook->bit & (at_xdp | at_tc) &&
                             earlier.place.is_egress.value_or(false) == later.place.is_egress.value_or(false);
    if (reach.changes_packet && later.clearance.oversight.guards_packets())
        return "could rewrite the headers by which that one's guards find secrets";
    if (reach.tail_calls && shares_hook) return "could use up a packet's tail calls, so that it went no further";
    return std::nullopt;
}

class PlanClearer {
public:
    PlanClearer(DomainPlan plan, unsigned cpus) : plan_(std::move(plan)), cpus_(cpus), tree_(tree_of(plan_)) {}

    std::variant<ClearedPlan, std::string> run() {
        for (Id id = 0; id < plan_.domains.size(); ++id)
            if (plan_.domains[id].program) read_program(id);
        for (const DomainPlan::Grant& grant : plan_.grants) {
            apply_grant(plan_, grant, residents_);
            const Resident& holder = residents_.at(grant.holders.front().domain);
            charge(grant.granter, {(*holder.file.object.maps)[holder.index_of(grant.map)]});
        }
        for (auto& [id, resident] : residents_) {
            charge(id, ungranted_maps(id));
            choose(id, resident);
        }
        if (std::optional<std::string> refusal = clear_all()) return *std::move(refusal);
        for (const auto& [id, resident] : residents_) {
            const Maps& all = *resident.clearance.maps();
            charge(id, Maps(all.begin() + resident.clearance.oversight.ledger.value(), all.end()));
        }
        return ClearedPlan{std::move(plan_), std::move(tree_), std::move(residents_)};
    }

private:
    using Id = DomainPlan::Id;

    static DomainTree tree_of(const DomainPlan& plan) {
        const DomainPlan::Domain& root = plan.domains.front();
        DomainTree tree(root.name, *root.donation.instructions, *root.donation.memory);
        for (const DomainPlan::Domain& domain : std::span(plan.domains).subspan(1))
            tree.add(domain.parent, domain.name, domain.donation);
        return tree;
    }

    void read_program(Id id) {
        const DomainPlan::Domain& domain = plan_.domains[id];
        Stage stage = Stage::read(*domain.program, domain.options);
        residents_[id] = {.file = std::move(stage.file), .policy = *domain.policy};
        chosen_[id] = std::move(stage.program);
    }

    void charge(Id id, const Maps& maps) { tree_.hold(id, memory_of(maps, cpus_)); }

    Maps ungranted_maps(Id id) const {
        Maps maps = *residents_.at(id).file.object.maps;
        for (const DomainPlan::Grant& grant : plan_.grants)
            if (grant.holder(id)) maps.erase(std::ranges::find(maps, grant.map, &MapSpec::name));
        return maps;
    }

    void choose(Id id, Resident& resident) {
        const DomainPlan::Domain& domain = plan_.domains[id];
        check_map_names(resident.policy, resident.file);
        read_map_files(domain.map_files, resident.file.object);
        resident.entries =
            choose_programs(resident.file, chosen_[id], domain.options.hook, R"(write program = "FILE:PROGRAM")");
        resident.place = place_for(*resident.entries.front(), domain.place);
    }

    /// Labels only grow, so this ends.
    std::optional<std::string> clear_all() {
        std::set<Id> waiting;
        for (const auto& [id, resident] : residents_) waiting.insert(id);
        while (!waiting.empty()) {
            for (const Id id : std::exchange(waiting, {}))
                if (auto refusal = clear_one(id)) return refusal;
            for (const DomainPlan::Grant& grant : plan_.grants) waiting.merge(carry_labels(plan_, grant, residents_));
        }
        for (const DomainPlan::Grant& grant : plan_.grants)
            if (auto refusal = find_wider_release(plan_, grant, residents_)) return refusal;
        return find_interference();
    }

    /// What a policy promises of one domain must not be undone by another that has the packet first.
    std::optional<std::string> find_interference() const {
        const std::vector<Id> order = running_order(residents_);
        for (auto earlier = order.begin(); earlier != order.end(); ++earlier)
            for (auto later = earlier + 1; later != order.end(); ++later)
                if (const auto harm = harm_done(residents_.at(*earlier), residents_.at(*later)))
                    return fmt::format("the domain {} is refused: it runs before {}, and {}; put it last\n",
                                       tree_.name(*earlier), tree_.name(*later), *harm);
        return std::nullopt;
    }

    std::optional<std::string> clear_one(Id id) {
        Resident& resident = residents_.at(id);
        const Conditions conditions{.policy = resident.policy, .options = {.cpus = cpus_, .has_pool = true}};
        auto outcome = clear(resident.file, resident.entries, conditions);
        if (const auto* denial = std::get_if<Denial>(&outcome))
            return resident.file.explain(resident.entries[denial->program]->program, denial->refusal) + notes_on(id);
        resident.clearance = std::get<Clearance>(std::move(outcome));
        return std::nullopt;
    }

    /// What the domain's own policy would not explain.
    std::string notes_on(Id id) const {
        const DomainPlan::Domain& domain = plan_.domains[id];
        const Policy& policy = residents_.at(id).policy;
        std::string notes = fmt::format("  in the domain {}\n", domain.name);
        for (const DomainPlan::Grant& grant : plan_.grants) {
            const DomainPlan::Grant::Holder* holder = grant.holder(id);
            if (!holder) continue;
            const auto note = [&](bool holds, std::string_view what) {
                if (holds) notes += fmt::format("  the grant of {} {}\n", printable(grant.map), what);
            };
            note(!holder->writes, "is only to read");
            note(policy.secret.maps.contains(grant.map), "can bring in what this policy calls secret");
            note(policy.untrusted.maps.contains(grant.map), "can bring in what this policy calls untrusted");
        }
        return notes;
    }

    DomainPlan plan_;
    unsigned cpus_;
    DomainTree tree_;
    Residents residents_;
    std::map<Id, std::optional<std::string>> chosen_;
};

}  // namespace

MapIndex Resident::index_of(std::string_view map) const {
    return std::ranges::find(*file.object.maps, map, &MapSpec::name) - file.object.maps->begin();
}

std::vector<DomainPlan::Id> running_order(const Residents& residents) {
    constexpr std::pair<HookBit, bool> path[] = {{at_xdp, false},    {at_socket, false}, {at_tc, false},
                                                 {at_cgroup, false}, {at_cgroup, true},  {at_tc, true}};
    std::vector<DomainPlan::Id> order;
    for (const auto& [hook, is_egress] : path)
        for (const auto& [id, resident] : residents)
            if (resident.place.hook->bit == hook && resident.place.is_egress.value_or(false) == is_egress)
                order.push_back(id);
    return order;
}

std::variant<ClearedPlan, std::string> clear(DomainPlan plan, unsigned cpus) {
    return PlanClearer(std::move(plan), cpus).run();
}

}  // namespace weir
