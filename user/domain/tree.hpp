// Who owns how much, in a tree of domains. It is only arithmetic: the caller enforces what it says.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// Instructions are used up. Memory, in bytes, is held and comes back.
enum class Resource : uint8_t { instructions, memory };

/// What a parent sets aside for a child alone. What is not stated, the child shares with its parent.
struct Donation {
    std::optional<uint64_t> instructions;
    std::optional<uint64_t> memory;
};

/// Each call takes time in proportion to the domains beneath the account that it concerns.
class DomainTree {
public:
    using Id = uint64_t;  ///< They count up from `root`.

    static constexpr Id root = 0;
    static constexpr uint64_t unlimited = UINT64_MAX;
    static constexpr unsigned max_depth = 16;

    /// Names are only for messages and bills.
    DomainTree(std::string name, uint64_t instructions, uint64_t memory);

    // These two throw an `Error`, and change nothing, if the domain has ended or has too little left.

    /// Record what has been spent first, or that could be donated again.
    Id add(Id parent, std::string name, const Donation& donation);
    /// Call it before the memory is taken.
    void hold(Id id, uint64_t bytes);

    /// It cannot be refused, since it has happened. What a domain overdraws comes out of what its parent has left.
    void spend(Id id, uint64_t instructions);
    /// Ends its subtree. All their memory, and the instructions that they have not spent, go back to its parent.
    void end(Id id);

    const std::string& name(Id id) const { return nodes_.at(id).name; }
    bool has_ended(Id id) const { return nodes_.at(id).has_ended; }
    /// Each domain before its children, and those in the order in which they were added.
    std::vector<Id> subtree(Id id) const;

    /// What it was given, unless it shares.
    std::optional<uint64_t> limit(Id id, Resource resource) const { return nodes_.at(id).of(resource).limit; }
    /// The domain whose account it draws on: itself, or the nearest one above it that has a limit.
    Id payer(Id id, Resource resource) const;
    /// By its whole subtree.
    uint64_t used(Id id, Resource resource) const;
    /// What it can still use or donate. Domains with one payer have the same.
    uint64_t left(Id id, Resource resource) const;

private:
    struct Holding {
        std::optional<uint64_t> limit;
        uint64_t own_use = 0;
    };
    struct Node {
        std::string name;
        Id parent;
        unsigned depth;
        std::array<Holding, 2> holdings;
        std::vector<Id> children;
        bool has_ended = false;

        Holding& of(Resource resource) { return holdings[static_cast<size_t>(resource)]; }
        const Holding& of(Resource resource) const { return holdings[static_cast<size_t>(resource)]; }
    };

    /// What its subtree has used or set aside.
    uint64_t committed(Id id, Resource resource) const;
    void require(Id id, Resource resource, uint64_t amount, const std::string& asker) const;

    std::vector<Node> nodes_;  ///< By `Id`.
};

}  // namespace weir
