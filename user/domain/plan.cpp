#include "user/domain/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "user/capture/input.hpp"
#include "user/policy/policy_file.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

/// An attachment takes its domain's name.
constexpr size_t longest_domain_name = 64;

/// One text stands for a list of one.
std::vector<Setting> one_or_more(const std::optional<Setting>& setting) {
    return !setting ? std::vector<Setting>() : setting->is_text() ? std::vector{*setting} : setting->items();
}

class PlanReader {
public:
    explicit PlanReader(Input& input)
        : file_(Setting::read(input)), folder_(std::filesystem::path(input.name()).parent_path()) {}

    DomainPlan run() {
        file_.allow_only({"instructions", "memory", "policy", "domain", "grant"});
        DomainPlan::Domain& root = plan_.domains.emplace_back(DomainPlan::Domain{.name = "/"});
        root.donation = {DomainTree::unlimited, DomainPlan::usual_memory};
        read_terms(file_, root);
        for (const Setting& table : file_.require("domain").items()) add_domain(table);
        if (const auto grants = file_.find("grant"))
            for (const Setting& table : grants->items()) add_grants(table);
        if (std::ranges::none_of(plan_.domains, [](const auto& domain) { return domain.program.has_value(); }))
            file_.fail("no domain has a program", "give one, as in: program = \"flows.o\"");
        return std::move(plan_);
    }

private:
    using Id = DomainPlan::Id;

    std::string path_in(const Setting& setting) const { return folder_ / setting.text(); }

    std::optional<Id> find(std::string_view name) const {
        const auto found = std::ranges::find(plan_.domains, name, &DomainPlan::Domain::name);
        return found == plan_.domains.end() ? std::nullopt : std::optional<Id>(found - plan_.domains.begin());
    }

    void read_terms(const Setting& table, DomainPlan::Domain& domain) const {
        if (const auto instructions = table.find("instructions")) domain.donation.instructions = instructions->count();
        if (const auto memory = table.find("memory")) domain.donation.memory = memory->size();
        const auto policy = table.find("policy");
        if (policy && policy->is_table()) {
            domain.policy = policy_from(*policy);
        } else if (policy) {
            Input input(path_in(*policy));
            domain.policy = read_policy(input);
        }
    }

    void add_domain(const Setting& table) {
        table.allow_only({"name", "instructions", "memory", "policy", "program", "hook", "set", "fill"});
        if (plan_.domains.size() > DomainPlan::max_domains)
            table.fail(fmt::format("there are over {} domains", DomainPlan::max_domains));
        DomainPlan::Domain domain{.name = table.require("name").text(), .parent = parent_for(table.require("name"))};
        domain.policy = plan_.domains[domain.parent].policy;
        read_terms(table, domain);
        read_program(table, domain);
        plan_.domains.push_back(std::move(domain));
    }

    Id parent_for(const Setting& setting) const {
        const std::string name = setting.text();
        const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-' || c == '/'; };
        if (name.empty() || name.size() > longest_domain_name || !std::ranges::all_of(name, is_plain) ||
            name.starts_with('/') || name.ends_with('/'))
            setting.fail(fmt::format("\"{}\" cannot name a domain", name),
                         fmt::format("write up to {} letters, digits, _ and -, with / after its parent's name",
                                     longest_domain_name));
        if (find(name)) setting.fail("an earlier domain has that name");
        const size_t slash = name.rfind('/');
        const std::optional<Id> parent = slash == name.npos ? DomainTree::root : find(name.substr(0, slash));
        if (!parent) setting.fail(fmt::format("there is no domain \"{}\"", name.substr(0, slash)), "put it above this");
        return *parent;
    }

    void read_program(const Setting& table, DomainPlan::Domain& domain) const {
        for (const Setting& stage : one_or_more(table.find("program"))) {
            if (domain.program)
                domain.options.then.push_back(path_in(stage));
            else
                domain.program = path_in(stage);
        }
        for (const char* key : {"hook", "set", "fill"})
            if (const auto setting = table.find(key); setting && !domain.program)
                setting->fail(fmt::format("{} is for a program, and {} has none", key, domain.name));
        if (domain.program && !domain.policy)
            table.fail(domain.name + " has a program but no policy", "give a policy here, or to a domain above it");
        for (const Setting& setting : one_or_more(table.find("set"))) domain.options.settings.push_back(setting.text());
        for (const Setting& file : one_or_more(table.find("fill"))) domain.map_files.push_back(path_in(file));
        if (const auto hook = table.find("hook")) domain.place = place_in(*hook);
        domain.options.hook = domain.place.hook;
    }

    static HookPlace place_in(const Setting& hook) {
        const std::string name = hook.text();
        try {
            return hook_place_named(name);
        } catch (const Error& error) {
            hook.fail(error.what());
        }
    }

    void add_grants(const Setting& table) {
        table.allow_only({"map", "write", "read"});
        std::vector<DomainPlan::Grant::Holder> holders;
        for (const bool writes : {true, false})
            for (const Setting& name : one_or_more(table.find(writes ? "write" : "read"))) {
                const Id holder = holder_named(name);
                if (std::ranges::count(holders, holder, &DomainPlan::Grant::Holder::domain) > 0)
                    name.fail(name.text() + " is named twice", "one that may write may also read");
                holders.push_back({holder, writes});
            }
        if (holders.size() < 2) table.fail("a grant needs two domains", "name them under write and read");

        Id granter = holders.front().domain;
        for (const auto& holder : holders) granter = nearest_above(granter, holder.domain);
        for (const Setting& map : one_or_more(table.require("map"))) {
            for (const auto& holder : holders) check_not_granted(map, holder.domain);
            plan_.grants.push_back({map.text(), granter, holders});
        }
    }

    Id holder_named(const Setting& name) const {
        Setting::Words names;
        for (const DomainPlan::Domain& domain : plan_.domains)
            if (domain.program) names.push_back(domain.name);
        return *find(names[name.choice(names, "a domain with a program")]);
    }

    /// A parent has a lower id than its children.
    Id nearest_above(Id a, Id b) const {
        while (a != b) a > b ? a = plan_.domains[a].parent : b = plan_.domains[b].parent;
        return a;
    }

    void check_not_granted(const Setting& map, Id domain) const {
        const std::string name = map.text();
        for (const DomainPlan::Grant& grant : plan_.grants)
            if (grant.map == name && grant.holder(domain))
                map.fail(fmt::format("{} is granted {} already", plan_.domains[domain].name, name),
                         "name all who share a map in one grant");
    }

    Setting file_;
    std::filesystem::path folder_;
    DomainPlan plan_;
};

}  // namespace

const DomainPlan::Grant::Holder* DomainPlan::Grant::holder(Id domain) const {
    const auto found = std::ranges::find(holders, domain, &Holder::domain);
    return found == holders.end() ? nullptr : &*found;
}

DomainPlan read_domain_plan(Input& input) { return PlanReader(input).run(); }

}  // namespace weir
