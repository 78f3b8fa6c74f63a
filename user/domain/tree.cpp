#include "user/domain/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir {
namespace {

void add_saturating(uint64_t& total, uint64_t amount) { total += std::min(amount, UINT64_MAX - total); }

}  // namespace

DomainTree::DomainTree(std::string name, uint64_t instructions, uint64_t memory) {
    nodes_.push_back({std::move(name), root, 0, {{{instructions}, {memory}}}});
}

DomainTree::Id DomainTree::add(Id parent, std::string name, const Donation& donation) {
    require(parent, Resource::instructions, donation.instructions.value_or(0), name);
    require(parent, Resource::memory, donation.memory.value_or(0), name);
    const unsigned depth = nodes_.at(parent).depth + 1;
    if (depth > max_depth) throw Error("domain " + name, fmt::format("domains nest at most {} deep", max_depth));
    const Id id = nodes_.size();
    nodes_.push_back({std::move(name), parent, depth, {{{donation.instructions}, {donation.memory}}}});
    nodes_.at(parent).children.push_back(id);
    return id;
}

void DomainTree::hold(Id id, uint64_t bytes) {
    require(id, Resource::memory, bytes, name(id));
    add_saturating(nodes_.at(id).of(Resource::memory).own_use, bytes);
}

void DomainTree::require(Id id, Resource resource, uint64_t amount, const std::string& asker) const {
    if (has_ended(id)) throw Error("domain " + name(id), "it has ended");
    if (amount <= left(id, resource)) return;
    const bool is_memory = resource == Resource::memory;
    const std::string& owner = name(payer(id, resource));
    throw Error("domain " + asker,
                fmt::format("it needs {} {}, and {} has {} left", amount, is_memory ? "bytes" : "instructions",
                            owner == asker ? "it" : owner, left(id, resource)),
                fmt::format("give {} more {}", owner, is_memory ? "memory" : "instructions"));
}

void DomainTree::spend(Id id, uint64_t instructions) {
    add_saturating(nodes_.at(id).of(Resource::instructions).own_use, instructions);
}

void DomainTree::end(Id id) {
    for (const Id member : subtree(id)) {
        Node& node = nodes_.at(member);
        node.has_ended = true;
        node.of(Resource::memory).own_use = 0;
    }
}

std::vector<DomainTree::Id> DomainTree::subtree(Id id) const {
    std::vector<Id> found;
    for (std::vector<Id> waiting{id}; !waiting.empty();) {
        const Node& node = nodes_.at(found.emplace_back(waiting.back()));
        waiting.pop_back();
        waiting.insert(waiting.end(), node.children.rbegin(), node.children.rend());
    }
    return found;
}

DomainTree::Id DomainTree::payer(Id id, Resource resource) const {
    while (!limit(id, resource)) id = nodes_.at(id).parent;
    return id;
}

uint64_t DomainTree::used(Id id, Resource resource) const {
    uint64_t total = 0;
    for (const Id member : subtree(id)) add_saturating(total, nodes_.at(member).of(resource).own_use);
    return total;
}

uint64_t DomainTree::committed(Id id, Resource resource) const {
    const Node& node = nodes_.at(id);
    uint64_t total = node.of(resource).own_use;
    for (const Id child : node.children) {
        const uint64_t set_aside = has_ended(child) ? 0 : limit(child, resource).value_or(0);
        add_saturating(total, std::max(set_aside, committed(child, resource)));
    }
    return total;
}

uint64_t DomainTree::left(Id id, Resource resource) const {
    if (has_ended(id)) return 0;
    const Id owner = payer(id, resource);
    const uint64_t most = *limit(owner, resource);
    return most == unlimited ? unlimited : most - std::min(most, committed(owner, resource));
}

}  // namespace weir
